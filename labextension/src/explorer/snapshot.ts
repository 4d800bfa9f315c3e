// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { Done } from "../common/protocol";

/** A result, and a cell of it. */
export type ResultCell = [number, number];

/** For each input, the cells whose derivative is not zero, each with that derivative. */
export type JacobianRow = [number, string][][];

export interface Grid {
  name: string;
  shape: number[];
  dtype: string;
  /** The shape of the leading corner that `cells` holds, in row-major order. */
  shown: number[];
  cells: string[];
}

export interface InputGrid extends Grid {
  /** That of the sum of the results, for the same cells. */
  gradient: string[] | null;
}

export interface ResultGrid extends Grid {
  differentiable: boolean;
}

export interface Grids {
  inputs: InputGrid[];
  results: ResultGrid[];
}

/** What follows from the call alone. */
export interface Evaluated extends Grids {
  call: string;
  formula: string;
  doc: string;
  /** A row for each cell of each result; null when the rows must be asked for. */
  jacobian: JacobianRow[][] | null;
  /** Null when it must be asked for: it is too long, or needs a new variable in the kernel. */
  code: string | null;
}

/** Samples at even steps from `-reach` to `reach`; null where one is not finite. */
export interface Curve {
  along: string;
  held: string;
  reach: number;
  values: (number | null)[];
  slopes: (number | null)[];
  /** An element's position, and its x and y. */
  marks: [number, number, number][];
}

export interface ExplorerSnapshot extends Evaluated {
  kind: "explorer";
  id: string | null;
  /** Counts the edits. A request names it, so that it is never answered for another call. */
  revision: number;
  /** Why the latest edit was refused, or what the call raised. */
  error: string | null;
  curves: Curve[];
  /** The input and index that the controls edit. */
  picked: [number, number[]];
  pinned: ResultCell | null;
}

export interface RowReply {
  row: JacobianRow;
}

export interface Code {
  code: string;
}

export interface ExplorerMethods {
  row: (args: { revision: number; result: number; cell: number }) => RowReply;
  pick: (args: { revision: number; input: number; index: number[] }) => Done;
  pin: (args: { revision: number; pinned: ResultCell | null }) => Done;
  code: (args: { revision: number }) => Code;
}
