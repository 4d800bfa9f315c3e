import { css } from "../../common/colours";
import { Chart } from "../../ui/chart/chart";
import { type Extent, extentOf, linearScale } from "../../ui/chart/scale";
import { level, levelText } from "../data/elements";
import { colourOf } from "./colour";
import type { Encoding } from "./encoding";
import type { Look } from "./sheet";
import { tick } from "./ticks";

const MAX_DOTS = 64;

/** Plots a row of cells. The line breaks at a NaN or an infinity, where a bar of its colour stands. */
export function paintLine(
  surface: HTMLElement,
  { grid, size, rows }: Look,
  encoding: Encoding,
): void {
  const { frame, columns } = grid;
  const values = grid.values().map(level);
  const hasFinite = values.some(Number.isFinite);
  // Only zooming in rescales, so that facets and the positions of a slider can be compared.
  const { min, max } = encoding.domain;
  const [low, high]: Extent = frame.zoomed && hasFinite ? extentOf(values) : [min, max];
  const share = linearScale([low, high]);
  const depth = (value: number) => 0.95 - 0.9 * share(value);
  const chart = new Chart("", linearScale([-0.5, columns - 0.5]), (value) => 1 - depth(value));
  if (low < 0 && high > 0) chart.rule(0);

  // Each point is a segment of no length, which a round cap turns into a dot.
  const points = values.map((y, i) => (Number.isFinite(y) ? `${chart.x(i)} ${depth(y)}h0` : ""));
  const joined = points.map((point, i) => point && (points[i - 1] ? "L" : "M") + point).join("");
  chart.path(joined, "wb-chart-line wb-plot-line");
  if (columns <= MAX_DOTS) chart.path(joined.replaceAll("L", "M"), "wb-chart-line wb-plot-dots");
  for (const [i, value] of values.entries()) {
    if (Number.isFinite(value)) continue;
    chart.mark("wb-plot-nonfinite", i).style.background = css(colourOf(value, encoding.palette));
  }
  // Facets share their scale until they are zoomed, so the first of each line has it for all.
  const ends = hasFinite && (rows || frame.zoomed) ? [...new Set([low, high])] : [];
  const ticks = ends.map((end) => tick("left", depth(end), levelText(end, encoding.dtype)));
  surface.append(chart.node, ...ticks);
  surface.style.width = `${size[0]}px`;
  surface.style.height = `${size[1]}px`;
}
