import { bytesOf } from "../common/base64";
import type { Floats } from "./snapshot";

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
