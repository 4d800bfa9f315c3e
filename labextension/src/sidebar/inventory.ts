export interface Inventory {
  /** The largest first. */
  tensors: TensorEntry[];
  omitted: number;
  /** Of the tensors that were found, with shared storage counted once. */
  devices: { name: string; tensors: number; nbytes: number }[];
  /** Host memory, whatever holds it. The smallest tensors take none of it. */
  allocator: { live: number; cached: number };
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
