import { ABSENT, NOT_KEPT } from "../common/constants";
import { element } from "../common/dom";
import { formatBrief, formatCount } from "../common/format";
import type { Point } from "../ui/chart/chart";
import { extentOf, logScale, type Scale } from "../ui/chart/scale";
import { cell, fillTable } from "../ui/table";
import type { StepAxis } from "./axis";
import { distribution } from "./distribution";
import { floatsOf } from "./floats";
import type { Layer } from "./snapshot";
import { Track } from "./track";

const HEADINGS = ["gradient norm", "update / weight", "weights", "gradients"];
const LABELS = new Map([
  [ABSENT, "–"],
  [NOT_KEPT, "not kept"],
]);
// A sparkline has no axis to say how little it spans, so rounding must not fill its height.
const LEAST_RATIO = 2;

interface Cell {
  node: HTMLElement;
  read(frame: number): void;
}

/** A row for each layer. The rows share their scales, so that they can be compared. */
export function layerTable(layers: Layer[], axis: StepAxis) {
  const frames = axis.visibleFrames();
  const sizes = (["norms", "updates"] as const).map((key) => {
    const series = layers.map((layer) => floatsOf(layer[key]));
    const shown = series.flatMap((values) => frames.map((frame) => values[frame] ?? ABSENT));
    const positive = shown.filter((size) => size > 0);
    const scale = logScale(extentOf(positive), LEAST_RATIO);
    return series.map((values) => sparkline(key, values, scale, axis));
  });
  const allCells: Cell[] = [];
  const rows = layers.map((layer, i) => {
    const cells = [
      ...sizes.flatMap((column) => column[i] ?? []),
      distribution(layer, "weights", axis),
      distribution(layer, "gradients", axis),
    ];
    allCells.push(...cells);
    const name = cell("wb-code wb-monitor-layer-name", layer.name);
    return element("tr", "wb-monitor-layer", name, ...cells.map(({ node }) => cell("", node)));
  });
  const table = element("table", "wb-table wb-monitor-layers");
  const corner = element("div", "wb-monitor-measured");
  fillTable(table, [{ title: corner }, ...HEADINGS.map((title) => ({ title }))], rows);
  return {
    node: table,
    /** Shows the statistics that were last measured by a step, or with null the latest. */
    read(step: number | null): void {
      const frame = axis.frameOf(step ?? axis.count);
      corner.textContent = `at step ${formatCount(axis.stepOf(frame))}`;
      for (const each of allCells) each.read(frame);
    },
  };
}

function sparkline(kind: string, values: number[], scale: Scale, axis: StepAxis): Cell {
  const frames = axis.visibleFrames();
  const points = frames.flatMap((frame): Point[] => {
    const value = values[frame] ?? ABSENT;
    return value >= 0 && value < Infinity ? [[axis.stepOf(frame), value]] : [];
  });
  const broken = frames.filter((frame) => !Number.isFinite(values[frame]));
  const track = new Track(axis, scale);
  track.line(points);
  if (points.length === 1) track.dots(points);
  track.nonfinite(broken, (frame) => axis.stepOf(frame));
  const caption = element("div", "wb-ellipsis wb-monitor-caption");
  return {
    node: element("div", `wb-monitor-${kind}`, track.node, caption),
    read(frame) {
      const value = values[frame] ?? ABSENT;
      caption.textContent = LABELS.get(value) ?? formatBrief(value);
    },
  };
}
