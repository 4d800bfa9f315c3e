import { element } from "../common/dom";
import { formatBrief, formatPercent } from "../common/format";
import { extentOf, linearScale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";
import { distribution } from "./distribution";
import { floatsOf } from "./floats";
import type { Activation } from "./snapshot";
import { frameTable, sizeScale, sparklines } from "./table";

const HEADINGS = ["mean", "standard deviation", "zeros", "activations"];
const COLUMNS = [
  { key: "means", scale: (means: number[]) => linearScale(extentOf([0, ...means])) },
  { key: "deviations", scale: sizeScale },
  { key: "zeros", scale: () => linearScale([0, 1]) },
] as const;

/** A row for each module. */
export function activationTable(modules: Activation[], axis: StepAxis) {
  const columns = COLUMNS.map(({ key, scale }) => {
    const written = key === "zeros" ? formatPercent : formatBrief;
    const format = (value: number) => (Number.isNaN(value) ? "–" : written(value));
    const series = modules.map((module) => floatsOf(module[key]));
    return sparklines({ key, scale, format, isDrawn: Number.isFinite }, series, axis);
  });
  const rows = modules.map((module, i) => ({
    name: module.name
      ? [module.name, element("div", "wb-monitor-kind", module.kind)]
      : [module.kind],
    cells: [
      ...columns.flatMap((column) => column[i] ?? []),
      distribution(module, "activations", axis),
    ],
  }));
  return frameTable("wb-monitor-modules", HEADINGS, rows, axis);
}
