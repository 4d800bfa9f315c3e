import type { TensorSnapshot } from "../tensor/snapshot";

export interface GraphSnapshot {
  kind: "graph";
  /** What the kernel knows this output by. */
  id: string;
  /** The key that selections name the recording by. */
  recording?: string;
  /** How many ops were recorded, and how many of the earliest have no box. */
  ops: number;
  omitted: number;
  /** The bytes of values and gradients that the tape may keep. */
  budget: number;
  /** Every box comes after its parent. */
  boxes: Box[];
  places: Place[];
  /** Small pictures by box, for as many boxes as there was room for. */
  previews: Record<string, Contents>;
}

export type BoxKind = "op" | "composed" | "variable" | "watched" | "constant" | "earlier";

export interface Box {
  id: string;
  kind: BoxKind;
  label: string;
  /** The composed op that this box is a part of. */
  parent: string | null;
  /** Empty for a composed op, whose parts have the edges. */
  inputs: string[];
  /** Only if a composed op gives several values: the parts that make them. It holds the last. */
  results?: string[];
  /** The ids in the recording of the value it holds, and of the one that takes its gradient. */
  value: number;
  gradient: number;
  shape: number[];
  has_gradient: boolean;
  detached: boolean;
  backward: boolean;
  attrs: string;
  seconds: number | null;
  /** An index into the snapshot's places. */
  place: number | null;
}

export interface Place {
  where: string;
  source: string | null;
}

/** Either is null when the tape does not have it. */
export interface Contents {
  value: TensorSnapshot | null;
  gradient: TensorSnapshot | null;
  has_gradient: boolean;
}
