import { bytesOf } from "../common/base64";

/** Steps count from 1. `Floats` are little-endian float32 in base64, or float64 after "f8:". */
export interface MonitorSnapshot {
  kind: "monitor";
  id: string;
  state: "ready" | "running" | "finished" | "stopped" | "interrupted" | "failed";
  /** Whether JupyterLab should keep the saved output up to date. */
  live?: boolean;
  count: number;
  planned: number | null;
  seconds: number;
  /** The first step with a non-finite loss or gradient. In `finding`, names are in backticks. */
  nonfinite: { step: number; symptom: string; finding: string | null } | null;
  notes: string[];
  /** The most steps that a column of a curve stands for. */
  span: number;
  /** The last step of each column. Without them, every column has `span` steps. */
  ends?: number[];
  curves: Curve[];
  /** Which of all the layers `layers` holds. */
  page: { index: number; size: number; total: number };
  /** The steps at which the layers were measured. */
  frames: number[];
  layers: Layer[];
}

type Floats = string;

export interface Curve {
  name: string;
  /** The value is text, since it may be "NaN" or "Infinity". */
  last: { step: number; value: string };
  /** By column, the mean, least and greatest of the finite values; NaN if there is none. */
  figures: Floats;
  /** The columns in which a value was NaN or infinite. */
  nonfinite: number[];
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

/** What stands in place of a norm or an update. */
export const ABSENT = -1;
export const NOT_KEPT = -2;

const FLOAT64 = "f8:";

export function floatsOf(encoded: Floats): number[] {
  const view = new DataView(bytesOf(encoded.replace(FLOAT64, "")).buffer);
  return encoded.startsWith(FLOAT64)
    ? Array.from({ length: view.byteLength / 8 }, (_, i) => view.getFloat64(8 * i, true))
    : Array.from({ length: view.byteLength / 4 }, (_, i) => view.getFloat32(4 * i, true));
}
