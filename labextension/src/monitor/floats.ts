import { bytesOf } from "../common/base64";
import { FLOAT64 } from "../common/constants";
import type { Floats } from "./snapshot";

export function floatsOf(encoded: Floats): number[] {
  const view = new DataView(bytesOf(encoded.replace(FLOAT64, "")).buffer);
  return encoded.startsWith(FLOAT64)
    ? Array.from({ length: view.byteLength / 8 }, (_, i) => view.getFloat64(8 * i, true))
    : Array.from({ length: view.byteLength / 4 }, (_, i) => view.getFloat32(4 * i, true));
}
