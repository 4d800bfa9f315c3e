// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { Place } from "../common/protocol";
import type { Embedded, NoArgs } from "../common/source";
import type { Box, Change, Folds, Match, Unfolded } from "../graph/snapshot";
import type {
  AllElements,
  AxisSlice,
  FoundElement,
  Histogram,
  ImageLayout,
  PixelRange,
  Target,
  TensorSnapshot,
  TileLayout,
} from "../tensor/snapshot";

export type KernelLanguage = "cuda" | "opencl";

/** A number or a tensor that was taken as a constant. */
export type Frozen = [name: string, description: string];

export interface Tally {
  count: number;
  /** The commonest ops, each with its count. */
  kinds: [string, number][];
}

/** The most bytes that results hold in each stretch of the call. */
export interface Plan {
  planned: number[];
  unplanned: number[];
}

export interface Stage {
  name: string;
  ops: number;
  changes: Partial<Record<Change, Tally>>;
  /** If there was room: each box's position in the program's, and its node at this stage. */
  drawn?: [number, number | null][];
  /** Only of the pass that plans buffers, and if it frees any before the call ends. */
  plan?: Plan;
}

export interface FusedOp {
  label: string;
  value: number;
  place: Place | null;
}

export interface Body {
  name: string;
  ops: number;
  /** Among those of its program, at every stage. */
  number: number;
}

/** The results that the plan lets go of after an op. */
export interface Freed {
  /** The ops that made the first few. */
  labels: string[];
  count: number;
  nbytes: number;
}

export interface Details {
  /** Of a fused node, in order. */
  parts?: FusedOp[];
  /** Its generated source. There is none for complex numbers. */
  kernels?: Partial<Record<KernelLanguage, string>>;
  bodies?: Body[];
  freed?: Freed;
  constant?: TensorSnapshot;
}

/** A function, or a body of one of its branches or loops. */
export interface Program {
  /** As traced, and then after each pass. */
  stages: Stage[];
  /** The stage that it opens at, which always has its boxes. */
  shown: number;
  folds: Folds;
  /** Those of all stages, each once. */
  boxes: Box[];
  places: Place[];
  /** For as many boxes of the stage that is shown as there was room for. */
  details: Record<string, Details>;
  /** The same, by their numbers. */
  bodies: Record<string, Program>;
}

export interface FunctionSnapshot {
  kind: "function";
  /** What the kernel knows this output by. It and `program` are null until there is a trace. */
  id: string | null;
  name: string;
  /** How many have been made of the function. The one shown was used last. */
  traces: number;
  program: Program | null;
  /** The first few of `frozen_count`. */
  frozen?: Frozen[];
  frozen_count?: number;
  /** Why its Python runs at every call, if it does. Nothing is frozen then. */
  rerun_reason?: string;
}

export interface FrozenRows {
  rows: Frozen[];
}

export interface Changed {
  node: number | null;
}

export interface StageMethods {
  tile: (args: {
    id: number;
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  image: (args: {
    id: number;
    region: [number, number][];
    axes: (number | null)[];
    levels: PixelRange;
    is_finite: boolean;
    slices?: AxisSlice[] | null;
  }) => ImageLayout;
  find: (args: { id: number; target: Target; after?: number[] | null }) => FoundElement;
  histogram: (args: { id: number; edges: number[]; slices?: AxisSlice[] | null }) => Histogram;
  elements: (args: { id: number }) => AllElements;
  unfold: (args: { folds: Folds; node?: number | null; value?: number | null }) => Unfolded;
  search: (args: { overlay: boolean; text: string; at: number }) => Match;
  changed: (args: { change: Change; op: string; at: number }) => Changed;
  inspect: (args: { node: number | null; value: number }) => Details;
}

export interface FunctionMethods {
  stage: (args: { path: number[]; stage: number }) => Embedded<StageMethods>;
  body: (args: { path: number[] }) => Program;
  frozen: (args: NoArgs) => FrozenRows;
}
