export interface Inventory {
  /** The largest first. */
  tensors: TensorEntry[];
  omitted: number;
  /** Of the tensors that were found, with shared storage counted once. */
  devices: { name: string; tensors: number; nbytes: number }[];
  /** Host memory, whatever holds it. The smallest tensors take none of it. */
  allocator: { live: number; cached: number };
  /** The user's, of which some may be omitted, and then the runtime's. */
  metrics: { shown: MetricEntry[]; omitted: number };
  /** The newest first. */
  recordings: RecordingEntry[];
}

export interface Entry {
  /** What the kernel opens it by. */
  key: string;
  name: string;
  nbytes: number;
  holders: string[];
}

export interface TensorEntry extends Entry {
  shape: number[];
  dtype: string;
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

export interface MetricEntry {
  name: string;
  kind: "counter" | "gauge" | "histogram";
  unit: "seconds" | "bytes" | null;
  description: string;
  labels: string[];
  total: Figure;
  /** The largest first. */
  series: { labels: string[]; figure: Figure }[];
  omitted: number;
  /** Of a histogram, over all its series. */
  buckets?: Buckets;
}

/** Text if not finite. A histogram gives its sum if that is seconds, else its mean; null if empty. */
export type Figure = number | string | null;

/** There is one more count than bounds, for what is over the last. */
export interface Buckets {
  bounds: number[];
  counts: number[];
}
