import type { TensorSnapshot } from "../tensor/snapshot";
import type { FindingKind } from "../ui/finding";

/** Optional fields are missing from the oldest snapshots, or where they do not apply. */
export interface GraphSnapshot extends Graph {
  kind: "graph";
  /** What the kernel knows this output by. */
  id: string;
  /** The key that selections name the recording by. */
  recording?: string;
  title?: "Tape" | "Recording";
  /** How many of the earliest ops have no box. Only the oldest snapshots leave any out. */
  omitted: number;
  /** The bytes of values and gradients that the recording may keep. */
  budget: number;
  /** Small pictures by box, for as many boxes as there was room for. */
  previews: Record<string, Contents>;
  /** The first few rows of each table. */
  profile?: Record<Grouping, Profile>;
}

/** What changes as a recording grows or its groups open. */
export interface Graph {
  ops: number;
  /** How many more ran than a recording holds. */
  dropped?: number;
  /** How many of the ops work out a derivative. */
  derived?: number;
  /** How many backward passes its tape had run. The gradients are those of the last. */
  pass_count?: number;
  /** Whether the recording's block had yet to end. */
  live?: boolean;
  /** Whether the user interrupted it. */
  stopped?: true;
  folds?: Folds;
  /** The latest op to raise. */
  failure?: { node: number; error: string };
  /** The first few that have an op or a value to mark. */
  findings?: Mention[];
  /** Whether the kernel had yet to look for those. */
  explaining?: boolean;
  /** Every box comes after its parent. */
  boxes: Box[];
  places: Place[];
}

/** A finding of `wb.explain`, in brief. It has either a node or a value. */
export interface Mention {
  kind: FindingKind;
  headline: string;
  node: number | null;
  value: number | null;
  /** Those in hand that are it, or that hide it when they are folded. */
  boxes: string[];
}

export interface Folds {
  /** The groups that show their parts, each with its iteration or page. */
  open: Record<string, number>;
  /** The most siblings that are drawn at once. */
  page: number;
  /** Whether the ops of derivatives are counted on their forward ops, and have no boxes. */
  overlay: boolean;
}

export type GroupKind = "composed" | "repeat" | "pages";
export type LeafKind =
  "variable" | "watched" | "input" | "constant" | "derivative" | "earlier" | "more";
/** A `rest` stands for the iterations or pages before or after the open one. */
export type BoxKind = "op" | "rest" | GroupKind | LeafKind;

export type Part = "value" | "gradient" | "tangent";
/** A root mean square. */
export type Size = number | "NaN" | "inf";

export interface Box {
  id: string;
  kind: BoxKind;
  label: string;
  /** The group that this box is a part of. */
  parent: string | null;
  /** Empty for a group whose parts have boxes, since those have the edges. */
  inputs: string[];
  /** Only if a composed op gives several values: the parts that make them. It holds the last. */
  results?: string[];
  /** The ids of the value it holds, and of the one that takes its gradient; -1 for none. */
  value: number;
  gradient: number;
  /** A traced function may leave sizes or the rank unknown. */
  shape: (number | null)[] | null;
  has_gradient: boolean;
  detached: boolean;
  backward: boolean;
  attrs: string;
  seconds: number | null;
  /** An index into the snapshot's places. */
  place: number | null;
  /** The node that made its value, or that failed. */
  node?: number;
  /** What the user's code calls its value. */
  name?: string;
  /** Its scalars, as text. */
  numbers?: Partial<Record<Part, string>>;
  size?: Size;
  gradient_size?: Size;
  device?: string;
  /** Of the values that its ops make. */
  nbytes?: number;
  /** How many ops of derivatives are overlaid on it, and their seconds. */
  overlaid?: [number, number];
  /** What it raised, or the last of its parts to fail. */
  error?: string;
  /** How many values it gives, if several. */
  result_count?: number;
  /** Of a group: how many ops it holds, how many iterations or pages, and which of those has boxes. */
  ops?: number;
  count?: number;
  step?: number;
  /** Of leaves that share a box: the first few of `count`. */
  members?: Member[];
  /** In a traced function: whether it is a fused node, which opens as a group does. */
  fused?: true;
  /** What the latest pass did to all of it, or else to how many of its ops. */
  change?: "removed" | "added";
  changes?: Partial<Record<Change, number>>;
  /** Whether the buffer plan lets it write over its first operand. */
  in_place?: true;
}

export type Change = "removed" | "added" | "fused";

export type Member = Pick<Box, "kind" | "label" | "value" | "gradient" | "shape">;

export interface Place {
  where: string;
  source: string | null;
  /** Only for a cell of the kernel that made the output. */
  cell?: number;
  line?: number;
}

/** Either is null when the tape does not have it. */
export interface Contents {
  value: TensorSnapshot | null;
  gradient: TensorSnapshot | null;
  /** Only if forward mode gave it one. */
  tangent?: TensorSnapshot | null;
  /** As a graph's. A preview has none. */
  pass_count?: number;
  has_gradient: boolean;
}

export type Grouping = "op" | "line";

export interface Profile {
  /** The costliest of `count` rows. */
  rows: Row[];
  count: number;
  seconds: number;
}

export interface Row {
  label: string;
  source?: string;
  calls: number;
  seconds: number;
  backward: number;
  nbytes: number;
  /** The slowest call. */
  node: number;
}
