// Written from the schemas and handlers in workbench/_views by `make generate`.

import type {
  AllElements,
  AxisSlice,
  ComponentsSnapshot,
  FoundElement,
  Histogram,
  ImageLayout,
  PixelRange,
  Target,
  TensorSnapshot,
  TileLayout,
} from "../tensor/snapshot";

/** A parameter is trained, a frozen one is not for now, and a buffer never is. */
export type Role = "parameter" | "frozen" | "buffer";

export type Side = "value" | "gradient";

/** Counts of elements, each left out when it is zero. A group's are of all that it holds. */
export interface Nonfinite {
  nans?: number;
  infs?: number;
}

export interface Gradient extends Nonfinite {
  /** Of the finite elements. */
  norm?: string;
  thumbnail?: [columns: number, cells: string];
}

export interface Row extends Nonfinite {
  /** Its position when everything is unfolded. */
  id: number;
  name: string;
  kind: "group" | "array" | "value";
  /** The name of its class. */
  type?: string;
  /** A module's settings, a value, or why an array has no statistics. */
  text?: string;
  children?: number;
  /** How many more children it has, which are past a limit. */
  omitted?: number;
  /** Of elements. A group counts tied ones once, and leaves out buffers. */
  count?: number;
  shape?: (number | null)[];
  dtype?: string;
  /** Unless it is the first of the tree's devices. */
  device?: string;
  /** A group has one if all of its parameters are frozen. */
  role?: Role;
  /** The path at which its arrays first appear, if they all have before. */
  tied?: string;
  /** The mean, std, min and max. */
  statistics?: [string, string, string, string];
  thumbnail?: [columns: number, cells: string];
  gradient?: Gradient;
  /** How many items in it, or itself, might hide a NaN. */
  unread?: number;
  /** Whether an array has a tensor view. */
  opens?: boolean;
}

/** Some of a group's children. */
export interface Page {
  parent: number;
  start: number;
  rows: Row[];
}

/** Tied arrays count once. */
export interface Totals {
  arrays: number;
  nbytes: number;
  elements: Partial<Record<Role, number>>;
  /** The elements of arrays that have no role. */
  others: number;
  /** The one with the most arrays comes first. */
  devices: string[];
}

export interface Opened {
  row: number;
  side: Side;
  tensor: TensorSnapshot | ComponentsSnapshot;
}

export interface TreeSnapshot {
  kind: "tree";
  id: string;
  root: Row;
  totals: Totals;
  /** As many as fit. */
  pages: Page[];
  /** The groups that start so. */
  unfolded: number[];
  /** Of the first arrays, as many as fit. */
  previews: Opened[];
}

export interface TreeMethods {
  children: (args: { parent: number; start: number }) => Page;
  open: (args: { row: number; side: Side }) => Opened;
  tile: (args: {
    row: number;
    side: Side;
    part?: number | null;
    region: [number, number][];
    centre: number;
    step?: number[] | null;
    slices?: AxisSlice[] | null;
  }) => TileLayout;
  image: (args: {
    row: number;
    side: Side;
    part?: number | null;
    region: [number, number][];
    axes: (number | null)[];
    levels: PixelRange;
    is_finite: boolean;
    slices?: AxisSlice[] | null;
  }) => ImageLayout;
  find: (args: {
    row: number;
    side: Side;
    part?: number | null;
    target: Target;
    after?: number[] | null;
  }) => FoundElement;
  histogram: (args: {
    row: number;
    side: Side;
    part?: number | null;
    edges: number[];
    slices?: AxisSlice[] | null;
  }) => Histogram;
  elements: (args: { row: number; side: Side; part?: number | null }) => AllElements;
}
