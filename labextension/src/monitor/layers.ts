import { ABSENT, NOT_KEPT } from "../common/constants";
import { formatBrief } from "../common/format";
import type { StepAxis } from "./axis";
import { distribution } from "./distribution";
import { floatsOf } from "./floats";
import type { Layer } from "./snapshot";
import { type Column, frameTable, sizeScale, sparklines } from "./table";

const HEADINGS = ["gradient norm", "update / weight", "weights", "gradients"];
const LABELS = new Map([
  [ABSENT, "–"],
  [NOT_KEPT, "not kept"],
]);
const SIZES: Omit<Column, "key"> = {
  isDrawn: (size) => size >= 0 && size < Infinity,
  isBroken: (size) => !Number.isFinite(size),
  scale: sizeScale,
  format: (size) => LABELS.get(size) ?? formatBrief(size),
};

/** A row for each parameter. */
export function layerTable(layers: Layer[], axis: StepAxis) {
  const columns = (["norms", "updates"] as const).map((key) => {
    const series = layers.map((layer) => floatsOf(layer[key]));
    return sparklines({ key, ...SIZES }, series, axis);
  });
  const rows = layers.map((layer, i) => ({
    name: [layer.name],
    cells: [
      ...columns.flatMap((column) => column[i] ?? []),
      distribution(layer, "weights", axis),
      distribution(layer, "gradients", axis),
    ],
  }));
  return frameTable("", HEADINGS, rows, axis);
}
