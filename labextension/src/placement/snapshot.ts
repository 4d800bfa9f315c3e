// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { LiveSnapshot, Notice, Place } from "../common/protocol";
import type { NoArgs } from "../common/source";

export type Span = [number, number];

export type Reason = "requested" | "implicit" | "fallback" | "gradient" | "upload" | "read";

export type Kind = "forward" | "backward" | "copy" | "failed";

/** The same data, crossing the same way more than once. */
export interface Repeat {
  /** The first. */
  copy: number;
  count: number;
  nbytes: number;
  headline: string;
  advice: string;
  place: Place | null;
}

export interface Overview {
  is_tape: boolean;
  /** Whether the recording's block had yet to end, or a device to finish its work. */
  live: boolean;
  ops: number;
  /** How many more ran than a recording holds. */
  dropped: number;
  devices: number;
  duration: number;
  /** How many there are, and their bytes. */
  copies: number;
  copied: number;
  /** Whether the recording holds on to any, which then count as memory. */
  keeps_values: boolean;
  /** The heaviest few of `repeat_count`. */
  repeats: Repeat[];
  repeat_count: number;
}

/** One op, or several that are too brief to tell apart. `node` and `call` are of the longest. */
export type Bar = [
  start: number,
  duration: number,
  ops: number,
  busy: number,
  node: number,
  call: number,
];

/** What the device's tensors hold from then on. */
export type MemoryLevel = [time: number, nbytes: number];

/** One copy, or several between two lanes. `copy` and `crossings` are of the largest. */
export type Arrow = [
  start: number,
  duration: number,
  source: number,
  destination: number,
  copies: number,
  nbytes: number,
  copy: number,
  crossings: number,
];

export interface Lane {
  name: string;
  /** These three are of the whole recording. Memory is unknown in the oldest files. */
  ops: number;
  busy: number;
  peak: number | null;
  /** In order of time. */
  bars: Bar[];
  memory: MemoryLevel[];
}

export interface Call {
  op: string;
  kind: Kind;
  place: Place | null;
}

/** A stretch of the timeline, in as much detail as there was room for. */
export interface Window {
  span: Span;
  lanes: Lane[];
  calls: Call[];
  arrows: Arrow[];
  /** How many copies had no room for an arrow. */
  undrawn: number;
}

/** The copies that have the same line, or the same data, as one of them. */
export interface Filter {
  same: "line" | "data";
  copy: number;
}

export interface Query {
  by: "copy" | "line";
  order: "time" | "bytes";
  only: Filter | null;
  page: number;
}

/** One copy, or the most repeated of a line's `count`, with the bytes and duration of all. */
export interface LedgerRow {
  copy: number;
  count: number;
  start: number;
  duration: number;
  source: string;
  destination: string;
  nbytes: number;
  reason: Reason;
  name: string | null;
  /** How often the same data goes this way. */
  crossings: number;
  /** Its `to_device` op, and what was copied. */
  node: number | null;
  value: number | null;
  place: Place | null;
}

export interface LedgerPage {
  query: Query;
  /** Where its rows start among all `total` of them. */
  first: number;
  total: number;
  rows: LedgerRow[];
}

/** Times are in nanoseconds since the recording's first op or copy began. */
export interface PlacementSnapshot extends LiveSnapshot {
  kind: "placement";
  /** The key that selections name the recording by. */
  recording: string;
  overview: Overview;
  /** Of the whole recording. */
  window: Window;
  /** The first of the ledger by copy, and by line. */
  pages: [LedgerPage, LedgerPage];
}

/** One node. The optional fields are not known from its bar alone. */
export interface Op extends Call {
  node: number;
  lane: number;
  device: string;
  start: number;
  duration: number;
  value?: number | null;
  scope?: string;
  error?: string | null;
}

/** What is selected: an op, a copy, or the one that is both. */
export interface Picked {
  op: Op | null;
  copy: LedgerRow | null;
}

/** All that a view shows, as it is now. */
export interface PlacementUpdate {
  overview: Overview;
  window: Window;
  page: LedgerPage;
  /** What it cost to make. */
  seconds: number;
  /** Whether the block has yet to start. */
  waiting: boolean;
}

export interface PlacementMethods {
  open: (args: NoArgs) => PlacementSnapshot;
  /** Of the whole recording, if no span is given. */
  window: (args: { span: Span | null }) => Window;
  ledger: (args: { query: Query; at?: number | null }) => LedgerPage;
  /** A node's `op`, or that of the node which made a value, and the `copy` if it is one. */
  locate: (args: { node?: number | null; value?: number | null; copy?: number | null }) => Picked;
  poll: (args: { span: Span | null; query: Query }) => PlacementUpdate;
  /** Answers once the recording has grown or ended, or a job on it is done. */
  watch: (args: { seen: string | null }) => Notice;
}
