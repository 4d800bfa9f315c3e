// Written from the schemas and handlers in workbench/_views by `make generate`.

import type { LiveSnapshot, Notice } from "../common/protocol";

export type State = "ready" | "running" | "finished" | "stopped" | "interrupted" | "failed";

/** Little-endian float32 in base64, or float64 after "f8:". */
export type Floats = string;

/** The first step with a non-finite loss or gradient. */
export interface Nonfinite {
  step: number;
  symptom: string;
  /** Names are in backticks. */
  finding: string | null;
}

export interface Reading {
  step: number;
  /** It is text, since it may be "NaN" or "Infinity". */
  value: string;
}

export interface Curve {
  name: string;
  last: Reading;
  /** By column, the mean, least and greatest of the finite values; NaN if there is none. */
  figures: Floats;
  /** The columns in which a value was NaN or infinite. */
  nonfinite: number[];
}

export interface Curves {
  /** The most steps that a column of a curve stands for. */
  span: number;
  /** The last step of each column. Without them, every column has `span` steps. */
  ends?: number[];
  curves: Curve[];
}

/** All but the name go by frame. The last three go next by the weights and their gradient. */
export interface Layer {
  name: string;
  norms: Floats;
  updates: Floats;
  /** The least and greatest finite element; NaN if there is none. */
  ranges: Floats;
  /** Bytes in base64, for equal parts of the range: the root of a count, out of 255. */
  bins: string;
  /** The share of the elements that are NaN or infinite. It is empty if there never were any. */
  nonfinite?: Floats;
}

/** Of a module's results. All but the names go by frame, and are NaN where none was measured. */
export interface Activation {
  name: string;
  /** The module's class. */
  kind: string;
  means: Floats;
  deviations: Floats;
  /** Their share of the elements. */
  zeros: Floats;
  ranges: Floats;
  bins: string;
  /** As a layer's. It is `UNCOUNTED` where there were some, but the step was not measured. */
  nonfinite: Floats;
}

export interface LayerPage {
  index: number;
  size: number;
  total: number;
  /** How many have activations. They are paged in step with the layers. */
  modules?: number;
}

export interface Layers {
  /** Which of all the layers `layers` holds. */
  page: LayerPage;
  /** The steps at which the layers were measured. */
  frames: number[];
  layers: Layer[];
  activations?: Activation[];
}

export interface Progress extends LiveSnapshot {
  state: State;
  count: number;
  planned: number | null;
  seconds: number;
  nonfinite: Nonfinite | null;
  notes: string[];
}

/** Steps count from 1. */
export interface MonitorSnapshot extends Progress, Curves, Layers {
  kind: "monitor";
}

export interface MonitorUpdate {
  /** Null unless there is news. */
  snapshot: MonitorSnapshot | null;
  /** What it cost to make. */
  seconds: number;
}

export interface MonitorMethods {
  /** A snapshot unless the loop is still at the step `seen`, and what it cost to make. */
  poll: (args: { page: number; seen: number | null; window?: number[] | null }) => MonitorUpdate;
  watch: (args: { seen: string | null }) => Notice;
}
