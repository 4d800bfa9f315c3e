import type { Box, Change, Folds, Place } from "../graph/snapshot";
import type { TensorSnapshot } from "../tensor/snapshot";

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

/** A number or a tensor that was taken as a constant. */
export type Frozen = [name: string, description: string];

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

export interface Stage {
  name: string;
  ops: number;
  changes: Partial<Record<Change, Tally>>;
  /** If there was room: each box's position in the program's, and its node at this stage. */
  drawn?: [box: number, node: number | null][];
  /** Only of the pass that plans buffers, and if it frees any before the call ends. */
  plan?: Plan;
}

export interface Tally {
  count: number;
  /** The commonest ops. */
  kinds: [op: string, count: number][];
}

/** The most bytes that results hold in each stretch of the call. */
export interface Plan {
  planned: number[];
  unplanned: number[];
}

export interface Details {
  /** Of a fused node, in order. */
  parts?: { label: string; value: number; place: Place | null }[];
  /** Its generated source. There is none for complex numbers. */
  kernels?: Partial<Record<Dialect, string>>;
  bodies?: Body[];
  /** The results that the plan lets go of after it, with the ops that made the first few. */
  freed?: { labels: string[]; count: number; nbytes: number };
  constant?: TensorSnapshot;
}

export type Dialect = "cuda" | "opencl";

export interface Body {
  name: string;
  ops: number;
  /** Among those of its program, at every stage. */
  number: number;
}
