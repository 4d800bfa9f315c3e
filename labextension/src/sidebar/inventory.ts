// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { Done } from "../common/protocol";
import type { NoArgs } from "../common/source";
import type { Snapshot } from "../snapshot";

export type Kind = "counter" | "gauge" | "histogram";

/** Text if not finite. A histogram gives its sum of seconds, or else its mean; null if empty. */
export type MetricValue = number | string | null;

export type Unit = "seconds" | "bytes";

export interface Entry {
  /** What the kernel opens it by. */
  key: string;
  name: string;
  nbytes: number;
  holders: string[];
}

export interface TensorEntry extends Entry {
  shape: (number | null)[];
  dtype: string;
  /** Such as "sparse COO", if it is not plain and dense. */
  kind: string | null;
  device: string;
  /** The bytes of the storage that it lies in, and whether another listed tensor does too. */
  storage: number;
  shared: boolean;
}

export interface RecordingEntry extends Entry {
  /** How it is named among a tensor's holders. */
  label: string;
  origin: string;
  ops: number;
  open: boolean;
}

/** Of the tensors that were found, with shared storage counted once. */
export interface Total {
  name: string;
  tensors: number;
  nbytes: number;
}

/** The tensors that one variable names, where they are many. */
export interface Group extends Total {
  /** The largest first. */
  shown: TensorEntry[];
}

/** Host memory, whatever holds it. The smallest tensors take none of it. */
export interface Allocator {
  live: number;
  cached: number;
}

export interface Series {
  labels: string[];
  figure: MetricValue;
}

/** There is one more count than bounds, for what is over the last. */
export interface Buckets {
  bounds: number[];
  counts: number[];
}

export interface MetricEntry {
  name: string;
  kind: Kind;
  unit: Unit | null;
  description: string;
  labels: string[];
  total: MetricValue;
  /** The largest first. */
  series: Series[];
  omitted: number;
  /** Of a histogram, over all its series. */
  buckets?: Buckets;
}

export interface Metrics {
  /** The user's, of which some may be omitted, and then the runtime's. */
  shown: MetricEntry[];
  omitted: number;
}

export interface Inventory {
  /** The largest first. */
  tensors: TensorEntry[];
  omitted: number;
  /** Their tensors are not among those above. */
  groups: Group[];
  devices: Total[];
  allocator: Allocator;
  /** The bytes that outputs keep alive, so that they can still be browsed. */
  held: number;
  metrics: Metrics;
  /** The newest first. */
  recordings: RecordingEntry[];
}

export interface SidebarMethods {
  list: (args: NoArgs) => Inventory;
  open: (args: { key: string }) => Snapshot;
  /** Has the outputs let go of what they keep alive. */
  release: (args: NoArgs) => Done;
}
