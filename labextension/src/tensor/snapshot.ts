// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { LatestOutput, Notice } from "../common/protocol";
import type { NoArgs } from "../common/source";

export type Dtype =
  | "bool"
  | "uint8"
  | "uint16"
  | "uint32"
  | "uint64"
  | "int8"
  | "int16"
  | "int32"
  | "int64"
  | "float16"
  | "bfloat16"
  | "float32"
  | "float64"
  | "complex64"
  | "complex128";

/** What a search looks for. The least and the greatest are of the finite elements. */
export type Target = "nan" | "inf" | "min" | "max";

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
  /** The start and stop along each of at least two axes: a vector is padded in front. */
  region: [number, number][];
  /** How many elements each cell stands for, along each axis. */
  step: number[];
}

export interface SavedTile extends TileLayout {
  /** The cells, in base64. */
  data: string;
}

export interface Storage {
  /** In elements. */
  strides: number[];
  nbytes: number;
  /** What else lies in the same memory. */
  sharing: "tensors" | "library" | null;
}

/** The code that puts a tensor on another device, whose name goes between the two halves. */
export interface Move {
  before: string;
  after: string;
  note: string;
}

export interface State {
  kind: "pending" | "failed";
  message?: string;
}

export interface Identity {
  /** What the kernel knows this output by; null when the snapshot holds everything. */
  id: string | null;
  name: string | null;
  dtype: Dtype;
  device: string;
  nbytes: number;
}

export interface TensorSnapshot extends Identity {
  kind: "tensor";
  shape: number[];
  summary: Summary;
  scale: Scale;
  /** Covers the whole tensor; null for an empty one. */
  tile: SavedTile | null;
  /** Whose array it is, if it is not ours. */
  library?: string;
  storage?: Storage;
  /** Only for an output of its own. */
  move?: Move;
  /** Present when the tensor has no elements to show yet, or never will. */
  state?: State;
  /** Whether its op was still queued. */
  live?: boolean;
}

/** A tensor on a parallel device. */
export interface ComponentsSnapshot extends Identity {
  kind: "components";
  /** Null along an axis on which the components differ. */
  shape: (number | null)[];
  /** How many there are, of which `parts` may hold only the first. */
  count: number;
  agree: boolean;
  parts: TensorSnapshot[];
}

export interface ComparisonSnapshot {
  kind: "comparison";
  id: string | null;
  a: TensorSnapshot;
  b: TensorSnapshot;
  difference: TensorSnapshot;
}

/** The positions to take along one axis. */
export interface AxisSlice {
  start: number;
  stride: number;
  size: number;
}

export interface AllElements extends TileLayout {
  dtype: Dtype;
}

export interface FoundElement {
  index: number[] | null;
}

export interface Histogram {
  /** The finite levels below the first edge, from each edge to the next, and from the last. */
  counts: number[];
}

export interface Outcome {
  /** Null while the op is queued. */
  outcome: TensorSnapshot | ComponentsSnapshot | null;
}

export interface Device {
  name: string;
  description: string;
}

export interface Devices {
  devices: Device[];
}

export interface ComparisonMethods {
  tile: (args: {
    part: "a" | "b" | "difference";
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  find: (args: {
    part: "a" | "b" | "difference";
    target: Target;
    after?: number[] | null;
  }) => FoundElement;
  histogram: (args: {
    part: "a" | "b" | "difference";
    edges: number[];
    slices?: AxisSlice[] | null;
  }) => Histogram;
  elements: (args: { part: "a" | "b" | "difference" }) => AllElements;
}

export interface DeviceMethods {
  /** Asked only when the picker opens, since listing them loads the GPU drivers. */
  devices: (args: NoArgs) => Devices;
}

export interface TensorMethods {
  /** Answers a request for a region of the tensor, or of a slice of it. */
  tile: (args: {
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  find: (args: { target: Target; after?: number[] | null }) => FoundElement;
  histogram: (args: { edges: number[]; slices?: AxisSlice[] | null }) => Histogram;
  /** For a stand-alone page, which answers the other requests from these. */
  elements: (args: NoArgs) => AllElements;
}

export interface PartMethods {
  tile: (args: {
    part?: number | null;
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  find: (args: { part?: number | null; target: Target; after?: number[] | null }) => FoundElement;
  histogram: (args: {
    part?: number | null;
    edges: number[];
    slices?: AxisSlice[] | null;
  }) => Histogram;
  elements: (args: { part?: number | null }) => AllElements;
}

export interface PendingMethods {
  outcome: (args: NoArgs) => Outcome;
  /** What a notebook should save in place of a pending output. There is no news before that. */
  output: (args: { only_final: boolean }) => LatestOutput;
  watch: (args: { seen: string | null }) => Notice;
}
