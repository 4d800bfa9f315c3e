export interface ExplorerSnapshot {
  kind: "explorer";
  id: string | null;
  /** Counts the edits. A request names it, so that it is never answered for another call. */
  revision: number;
  call: string;
  formula: string;
  doc: string;
  /** Why the latest edit was refused, or what the call raised. */
  error: string | null;
  /** The gradient is that of the sum of the results, for the same cells. */
  inputs: (Grid & { gradient: string[] | null })[];
  results: (Grid & { differentiable: boolean })[];
  /** A row for each cell of each result; null when the rows must be asked for. */
  jacobian: Row[][] | null;
  curves: Curve[];
  /** Null when it must be asked for: it is too long, or needs a new variable in the kernel. */
  code: string | null;
  /** The input and index that the controls edit. */
  picked: [input: number, index: number[]];
  pinned: Place | null;
}

export interface Grid {
  name: string;
  shape: number[];
  dtype: string;
  /** The shape of the leading corner that `cells` holds, in row-major order. */
  shown: number[];
  cells: string[];
}

export type Place = [result: number, cell: number];

/** For each input, the cells whose derivative is not zero. */
export type Row = [cell: number, derivative: string][][];

/** Samples at even steps from `-reach` to `reach`; null where one is not finite. */
export interface Curve {
  along: string;
  held: string;
  reach: number;
  values: (number | null)[];
  slopes: (number | null)[];
  marks: [position: number, x: number, y: number][];
}
