import { css } from "../../common/colours";
import { BINS } from "../../common/constants";
import { element, spoken } from "../../common/dom";
import { formatBrief, plural } from "../../common/format";
import { axisLabels, barChart } from "../../ui/chart/chart";
import { levelText } from "../data/elements";
import { shade } from "./colour";
import type { Encoding } from "./encoding";

/** Bins are even in colour, so a log scale has log bins. Small integers get one each. */
export function binEdges(encoding: Encoding): number[] {
  const { domain, palette } = encoding;
  const whole = ownBins(encoding);
  if (whole) return whole.slice(1);
  if (domain.min === domain.max) return [];
  const from = palette.strength(Math.max(palette.low, domain.min));
  const to = palette.strength(Math.min(palette.high, domain.max));
  return Array.from({ length: BINS - 1 }, (_, i) =>
    palette.levelAt(from + ((to - from) * (i + 1)) / BINS),
  );
}

/** The integers from the least element to the greatest, if they are few. */
function ownBins({ dtype, domain: { min, max } }: Encoding): number[] | null {
  const few = /int|bool/.test(dtype) && max - min < BINS && [min, max].every(Number.isSafeInteger);
  return few ? Array.from({ length: max - min + 1 }, (_, i) => min + i) : null;
}

/**
 * A bar for each bin, never too short to see. The pointer or the arrow keys read one. `part` is the
 * subscript of what was counted, unless that was the whole tensor.
 */
export function histogram(
  edges: number[],
  counts: number[],
  encoding: Encoding,
  part: string | null,
) {
  const text = (level: number) => levelText(level, encoding.dtype);
  const bounds = [encoding.domain.min, ...edges, encoding.domain.max];
  const exact = ownBins(encoding) !== null || edges.length === 0;
  const counted = counts.reduce((sum, count) => sum + count);
  const total = `${plural(counted, "finite element")}${part ? ` in ${part}` : ""}`;
  const reading = spoken(element("span", "wb-bin-reading", total));

  const { node: chart, bars } = barChart(counts);
  let current = -1;
  const read = (bin: number) => {
    current = bin;
    for (const [i, bar] of bars.entries()) bar.classList.toggle("wb-bin-current", i === bin);
    const [from = 0, to = 0] = bounds.slice(bin, bin + 2);
    const range = exact ? text(from) : `${formatBrief(from)} to ${formatBrief(to)}`;
    reading.textContent = bin < 0 ? total : `${range}: ${plural(counts[bin] ?? 0, "element")}`;
  };
  for (const [bin, bar] of bars.entries()) {
    bar.style.color = css(shade(encoding.palette.strength(bounds[bin] ?? 0)));
    bar.addEventListener("pointerenter", () => read(bin));
  }
  chart.tabIndex = 0;
  chart.role = "application";
  chart.ariaLabel = "Histogram. The arrow keys read its bars.";
  chart.addEventListener("pointerleave", () => read(-1));
  chart.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    const next = current + (event.key === "ArrowLeft" ? -1 : 1);
    read(Math.min(Math.max(next, 0), bars.length - 1));
  });
  const { min, max } = encoding.domain;
  return element("div", "wb-histogram", chart, axisLabels("x", [text(min), reading, text(max)]));
}
