// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { Line, LiveSnapshot, Notice } from "../common/protocol";
import type { Embedded, NoArgs } from "../common/source";
import type { GraphMethods, GraphSnapshot } from "../graph/snapshot";
import type { TensorMethods, TensorSnapshot } from "../tensor/snapshot";

/** A slope found both ways. That of a tensor is along one random direction. */
export interface Check {
  verdict: "agrees" | "differs" | "kink" | "nonfinite";
  rule: string;
  differences: string;
}

/** How the derivatives that go out of one op follow from those that come in. */
export interface Derivation {
  call: string;
  definition: string | null;
  results: Quantity[];
  incoming: Quantity[];
  /** The values that the rule reads. */
  saved: Quantity[];
  outgoing: Outgoing[];
  /** How many more derivatives go out than are listed. */
  unlisted: number;
  /** Whether the recording had no room for one of the op's values or their derivatives. */
  lacking?: boolean;
  /** Whether a rule or a term is left out until the user lets a check run their code. */
  needs_user_code?: boolean;
  /** Why there are no formulas, and why there are no checks. */
  problem: string | null;
  unchecked: string | null;
}

export interface Outgoing {
  quantity: Quantity;
  formula: string | null;
  /** The formula with numbers for its symbols, if they are all scalars. */
  worked: string | null;
  /** What the formula's own symbols mean, or what it does in words. */
  note?: string;
  sum: Sum | null;
  check: Check | null;
}

export interface Quantity {
  symbol: string;
  /** The id of the value that it is, or is a derivative of. */
  value: number;
  key: string;
  /** What the tensor really is, if not a plain dense one. */
  note?: string;
}

/** How a gradient adds up at a value that is used several times. */
export interface Sum {
  count: number;
  /** Of this step's term among them all. */
  position: number;
  /** The terms around this step's, after the `skipped` first ones. */
  terms: Term[];
  skipped: number;
  /** There is no running total where it would take too long to find. */
  so_far: string | null;
  total: string;
  /** Whether the total is known to hold more than the terms. */
  seeded: boolean;
}

export interface Term {
  step: number;
  op: string;
  /** The number, or the root mean square of a tensor, if it can be found again. */
  size: string | null;
}

export type Mode = "reverse" | "forward";

/** By key: a scalar as it is written, a tensor, or null for what was not kept. */
export type TensorsByKey = Record<string, string | TensorSnapshot | null>;

/** It has either a file or a cell. */
export interface StepSite {
  file: string | null;
  cell: number | null;
  line: number | null;
  source: string | null;
  library?: Line;
}

export interface Step extends Derivation {
  number: number;
  depth?: number;
  node: number;
  op: string;
  /** The innermost few, outermost first. */
  scopes: string[];
  place: StepSite | null;
}

/** Only the extremes of each stretch of depths. */
export interface Sizes {
  /** A step, and the root mean square of the derivative at its result; in order. */
  sizes: [number, number][];
  zeros: number[];
  nonfinite: number[];
  /** How many steps have a derivative that was not kept. */
  unknown: number;
  /** By step, for those above. A snapshot without them is charted by step. */
  depths?: Record<string, number>;
  deepest?: number;
  /** How many depths make a stretch. */
  stretch?: number;
}

export interface PassOutline {
  mode: Mode;
  /** Tells this pass from a later one on the same tape. */
  stamp: string;
  /** Its place among the recording's passes of this mode, and how many those are. */
  index?: number;
  count?: number;
  /** Whether it is really several passes, which went through the same ops. */
  mixed?: boolean;
  length: number;
  chart: Sizes;
  /** As many of the first steps as there was room for, and small pictures of their tensors. */
  steps: Step[];
  contents: TensorsByKey;
}

export interface TapeSnapshot extends LiveSnapshot {
  kind: "tape";
  /** What other views know the recording by. */
  recording: string;
  graph: GraphSnapshot;
  /** The latest backward pass, then the forward-mode one; either may be missing. */
  passes: PassOutline[];
  /** Why some tensors may not have been kept, and how to keep them. */
  advice?: string;
}

export interface StepReply {
  step: Step;
  contents: TensorsByKey;
}

/** A step, with its pass if that is not the one that was asked. */
export interface FoundStep {
  number: number | null;
  pass?: PassOutline;
}

export interface OtherPass {
  pass: PassOutline;
}

export interface TapeMethods {
  open: (args: NoArgs) => TapeSnapshot;
  step: (args: {
    mode: Mode;
    stamp: string;
    index?: number;
    number: number;
    checked?: boolean;
  }) => StepReply;
  check: (args: { mode: Mode; stamp: string; index?: number; number: number }) => StepReply;
  find: (args: {
    mode: Mode;
    stamp: string;
    index?: number;
    node: number | null;
    value: number | null;
  }) => FoundStep;
  pass: (args: { mode: Mode; stamp: string; index?: number; wanted: number }) => OtherPass;
  tensor: (args: {
    mode: Mode;
    stamp: string;
    index?: number;
    key: string;
  }) => Embedded<TensorMethods>;
  graph: (args: NoArgs) => Embedded<GraphMethods>;
  /** Answers once the recording has grown or ended, or a job on it is done. */
  watch: (args: { seen: string | null }) => Notice;
}
