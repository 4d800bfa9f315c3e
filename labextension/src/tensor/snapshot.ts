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

export type Mode = "map" | "image" | "line" | "histogram";

export type ScaleKind = "diverging" | "sequential" | "log";

/** What an axis does. Any number may be sliders, and at most one has each of the other roles. */
export type Role = "rows" | "columns" | "facets" | "channels" | "slider";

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

/** The positions to take along one axis. */
export interface AxisSlice {
  start: number;
  stride: number;
  size: number;
}

/** What is on screen at first. As in a tile, there are at least two axes. */
export interface OpeningFrame {
  slice: AxisSlice[];
  roles: Role[];
  /** Counted within the slice. */
  region: [number, number][];
  mode: Mode;
  scale?: ScaleKind;
}

/** The levels that an image shows as none and as all of a channel: for each, or one for all. */
export interface PixelRange {
  black: number[];
  white: number[];
  /** That of the channels, if each has its own. */
  axis?: number;
  /** The one that this undoes. */
  normalisation?: string;
}

/** Of a WebP file that holds a frame's images one above another. A pixel is its block's mean. */
export interface RasterLayout extends TileLayout {
  /** For "NaN", "inf" or "-inf", if it occurs, the pixels that have it: none if they are many. */
  nonfinite: Record<string, number[]>;
}

export interface TilePreview extends SavedTile {
  kind: "tile";
}

export interface RasterPreview extends RasterLayout {
  kind: "raster";
  /** The file, in base64. */
  data: string;
}

export interface HistogramPreview {
  kind: "histogram";
  edges: number[];
  counts: number[];
}

export interface SavedLabels {
  /** The index that the first is for. The kernel has any that are left out. */
  start: number;
  texts: string[];
}

/** Each index along an axis has a picture of its own. */
export interface BackdropBatch {
  axis: number;
  /** Those after the first. */
  rest: string[];
}

/** A picture that lies under the whole of the rows and columns that the view opens with. */
export interface Backdrop {
  /** A WebP file, in base64. It may have fewer pixels than the picture had. */
  data: string;
  width: number;
  height: number;
  /** Of what lies over it. */
  opacity: number;
  batch?: BackdropBatch;
}

/** The user's expressions for some arguments of `show`, where they are known. */
export type Code = Partial<Record<"obj" | "compare" | "labels" | "over", string>>;

/** What the call to `show` chose, and what the tensor was recognised as. */
export interface Presentation {
  title?: string;
  frame?: OpeningFrame;
  /** The name of each. */
  axes?: (string | null)[];
  are_axes_given?: boolean;
  /** For each axis. */
  labels?: (SavedLabels | null)[];
  over?: Backdrop;
  code?: Code;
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
  /** Not for a part of another snapshot. */
  presentation?: Presentation;
  /** What the opening frame shows, if `tile` cannot tell. */
  preview?: TilePreview | RasterPreview | HistogramPreview;
  /** Fitted to typical elements, since facets are paler than an overview through all of them. */
  facet_scale?: Scale;
  /** The magnitude at which a log scale fades out. */
  least?: number;
  /** If it is not the one that the statistics suggest. */
  pixel_range?: PixelRange;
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
  presentation?: Presentation;
}

export interface ComparisonSnapshot {
  kind: "comparison";
  id: string | null;
  a: TensorSnapshot;
  b: TensorSnapshot;
  difference: TensorSnapshot;
  presentation?: Presentation;
}

export interface AllElements extends TileLayout {
  dtype: Dtype;
}

export interface ImageLayout extends RasterLayout {
  /** Whether the buffer holds cells, as a page with no kernel gives. */
  is_tile: boolean;
}

export interface AllLabels {
  /** By axis. */
  labels: (string[] | null)[];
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
  image: (args: {
    part: "a" | "b" | "difference";
    region: [number, number][];
    axes: (number | null)[];
    levels: PixelRange;
    is_finite: boolean;
    slices?: AxisSlice[] | null;
  }) => ImageLayout;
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

export interface LabelMethods {
  /** Those that a snapshot had no room for are among them. */
  labels: (args: NoArgs) => AllLabels;
}

export interface TensorMethods {
  /** Answers a request for a region of the tensor, or of a slice of it. */
  tile: (args: {
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  /** `axes` are those of the facets, the rows, the columns and the channels. */
  image: (args: {
    region: [number, number][];
    axes: (number | null)[];
    levels: PixelRange;
    is_finite: boolean;
    slices?: AxisSlice[] | null;
  }) => ImageLayout;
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
  image: (args: {
    part?: number | null;
    region: [number, number][];
    axes: (number | null)[];
    levels: PixelRange;
    is_finite: boolean;
    slices?: AxisSlice[] | null;
  }) => ImageLayout;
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
