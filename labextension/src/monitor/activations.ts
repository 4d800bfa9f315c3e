import { element } from "../common/dom";
import { formatBrief, formatCount, formatPercent } from "../common/format";
import { extentOf, linearScale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";
import { distribution } from "./distribution";
import { floatsOf } from "./floats";
import type { Activation } from "./snapshot";
import { type Cell, frameTable, type Row, sizeScale, sparklines } from "./table";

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
  const rows = modules.map((module, i) => {
    const numbers = columns.flatMap((column) => column[i] ?? []);
    return moduleRow(module, [...numbers, distribution(module, "activations", axis)], axis);
  });
  return frameTable("wb-monitor-modules", HEADINGS, rows, axis);
}

/** A step that goes wrong gets its frame too late for the sound modules, which show their last. */
function moduleRow(module: Activation, cells: Cell[], axis: StepAxis): Row {
  const [means, nonfinite] = [floatsOf(module.means), floatsOf(module.nonfinite)];
  const since = element("div", "wb-monitor-kind");
  const isKnown = (frame: number) => !Number.isNaN(means[frame]) || Boolean(nonfinite[frame]);
  const atLastKnown = (cell: Cell): Cell => ({
    node: cell.node,
    read(selected) {
      const known = axis.frames.findLastIndex((_, frame) => frame <= selected && isKnown(frame));
      const frame = known < 0 ? selected : known;
      since.textContent = frame < selected ? `at step ${formatCount(axis.stepOf(frame))}` : "";
      cell.read(frame);
    },
  });
  const kind = module.name ? element("div", "wb-monitor-kind", module.kind) : module.kind;
  return { name: [module.name, kind, since], cells: cells.map(atLastKnown) };
}
