import type { Dtype } from "./data/elements";
import type { Region } from "./data/region";

export interface TensorSnapshot {
  kind: "tensor";
  /** What the kernel knows this output by; null when the snapshot holds everything. */
  id: string | null;
  name: string | null;
  shape: number[];
  dtype: Dtype;
  device: string;
  nbytes: number;
  summary: Summary;
  scale: Scale;
  /** Covers the whole tensor, with its elements in base64; null for an empty tensor. */
  tile: (TileLayout & { data: string }) | null;
  /** Whose array it is, if it is not ours. */
  library?: string;
  storage?: Storage;
  /** Only for an output of its own. */
  move?: Move;
  /** Present when the tensor has no elements to show yet, or never will. */
  state?: { kind: "pending" | "failed"; message?: string };
}

/** The code that puts a tensor on another device, whose name goes between the two halves. */
export interface Move {
  before: string;
  after: string;
  note: string;
}

export interface Storage {
  /** In elements. */
  strides: number[];
  nbytes: number;
  /** What else lies in the same memory. */
  sharing: "tensors" | "library" | null;
}

export interface ComparisonSnapshot {
  kind: "comparison";
  id: string | null;
  a: TensorSnapshot;
  b: TensorSnapshot;
  difference: TensorSnapshot;
}

export interface ComponentsSnapshot {
  kind: "components";
  id: string | null;
  name: string | null;
  /** Null along an axis on which the components differ. */
  shape: (number | null)[];
  dtype: Dtype;
  device: string;
  /** How many there are, of which `parts` may hold only the first. */
  count: number;
  agree: boolean;
  parts: [TensorSnapshot, ...TensorSnapshot[]];
}

/** The first four are of the finite elements, or their magnitudes if complex; null with none. */
export interface Summary {
  min: number | null;
  max: number | null;
  mean: number | null;
  std: number | null;
  nans: number;
  infs: number;
  zeros: number;
  first_nonfinite: number[] | null;
}

/** Colour grows from none at `origin` to its fullest at a distance of `reach` either side. */
export interface Scale {
  origin: number;
  reach: number;
}

export interface TileLayout {
  region: Region;
  /** How many elements each cell stands for, along each axis. */
  step: number[];
}
