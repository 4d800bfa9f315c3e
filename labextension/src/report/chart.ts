import { FACTOR_NAMES } from "../common/constants";
import { element, hbox, legendKey } from "../common/dom";
import { formatPower, plural } from "../common/format";
import { axisLabels, Chart, lineSample, type Point } from "../ui/chart/chart";
import { linearScale } from "../ui/chart/scale";
import type { Factor, Gains } from "./snapshot";

type Line = [share: Factor | "all", powers: number[]];

const NAMES: Record<Line[0], string> = { all: "in all", ...FACTOR_NAMES };

/** The gradient's size along a path on a log scale, and what each factor alone would make of it. */
export function gainChart({ stops, shares }: Gains): HTMLElement {
  const parts = Object.entries(shares) as Line[];
  const whole = stops.map((_, i) => parts.reduce((sum, [, powers]) => sum + (powers[i] ?? 0), 0));
  const lines: Line[] = [["all", whole], ...parts];
  const levels = lines.flatMap(([, powers]) => powers);
  const [low, high] = [Math.floor(Math.min(...levels)), Math.ceil(Math.max(...levels))];
  const length = stops.at(-1) ?? 0;

  const chart = new Chart("wb-gain-plot", linearScale([0, length]), linearScale([low, high]));
  chart.rule(0);
  for (const [share, powers] of lines) {
    const points = powers.map((power, i): Point => [stops[i] ?? 0, power]);
    chart.line(points, `wb-gain-${share}`);
  }
  chart.node.role = "img";
  chart.node.ariaLabel = `The gradient is multiplied by ${formatPower(whole.at(-1) ?? 0)} along its path.`;

  const caption = `The gradient's size over ${plural(length, "op")}, going back (log scale)`;
  const ends = [high, low].map((power) => `×${formatPower(power)}`);
  const framed = chart.withAxes(axisLabels("y", ends), axisLabels("x", [caption]));
  return hbox("wb-gains", framed, element("div", "wb-gain-keys", ...lines.map(key)));
}

function key([share, powers]: Line): HTMLElement {
  const product = element("span", "wb-gain", `×${formatPower(powers.at(-1) ?? 0)}`);
  return legendKey(lineSample(`wb-gain-${share}`), `${NAMES[share]} `, product);
}
