import { css } from "../../common/colours";
import { element } from "../../common/dom";
import { svg, unitSquare } from "../../ui/svg";
import { level, levelText } from "../data/elements";
import { facetShrink, PIXELS } from "../data/store";
import { colourOf, fraction } from "./colour";
import type { Encoding } from "./encoding";
import type { Grid } from "./grid";
import { tick } from "./ticks";

const HEIGHT = 120;
const MAX_DOTS = 64;

/** Plots a row of cells. The line breaks at a NaN or an infinity, where a bar of its colour stands. */
export function paintLine(surface: HTMLElement, grid: Grid, encoding: Encoding): void {
  const { frame, columns } = grid;
  const values = grid.values().map(level);
  const finite = values.filter(Number.isFinite);
  // Only zooming in rescales, so that facets and the positions of a slider can be compared.
  const [low, high] =
    frame.zoomed && finite.length > 0
      ? [Math.min(...finite), Math.max(...finite)]
      : [encoding.domain.min, encoding.domain.max];
  const depth = (value: number) => 0.95 - 0.9 * fraction(value, low, high);

  const points = values.map((value, i) =>
    Number.isFinite(value) ? `${(i + 0.5) / columns} ${depth(value)}` : null,
  );
  const line = points.map((point, i) => (point ? `${points[i - 1] ? "L" : "M"}${point}h0` : ""));
  const dots = columns > MAX_DOTS ? [] : points.map((point) => (point ? `M${point}h0` : ""));
  const plot = unitSquare();
  if (low < 0 && high > 0) plot.append(path("wb-plot-zero", [`M0 ${depth(0)}h1`]));
  plot.append(path("wb-plot-line", line), path("wb-plot-dots", dots));

  const bars = values.flatMap((value, i) => {
    if (Number.isFinite(value)) return [];
    const bar = element("span", "wb-plot-stray");
    bar.style.left = `${(100 * (i + 0.5)) / columns}%`;
    bar.style.background = css(colourOf(value, encoding.palette));
    return [bar];
  });
  const ends = finite.length > 0 ? [...new Set([low, high])] : [];
  const ticks = ends.map((end) => tick("left", depth(end), levelText(end, encoding.dtype)));
  surface.append(plot, ...bars, ...ticks);
  surface.style.width = `${PIXELS.width / facetShrink(frame)}px`;
  surface.style.height = `${Math.max(HEIGHT / facetShrink(frame), HEIGHT / 2)}px`;
}

function path(className: string, commands: string[]): SVGPathElement {
  return svg("path", { class: className, d: commands.join("") });
}
