import { element, muted } from "../common/dom";
import { formatCount, plural } from "../common/format";
import { svg, unitSquare } from "../ui/svg";
import type { Factor, Gains } from "./snapshot";

type Line = [share: Factor | "all", powers: number[]];

const NAMES: Record<Line[0], string> = {
  all: "in all",
  slope: "slopes",
  weights: "weights",
  factors: "other factors",
  sums: "branches adding up",
  other: "other ops",
};

/** The gradient's size along a path on a log scale, and what each factor alone would make of it. */
export function gainChart({ stops, shares }: Gains): HTMLElement {
  const parts = Object.entries(shares) as Line[];
  const whole = stops.map((_, i) => parts.reduce((sum, [, powers]) => sum + (powers[i] ?? 0), 0));
  const lines: Line[] = [["all", whole], ...parts];
  const levels = lines.flatMap(([, powers]) => powers);
  const [low, high] = [Math.floor(Math.min(...levels)), Math.ceil(Math.max(...levels))];
  const length = stops.at(-1) ?? 0;
  const depth = (power: number) => (high - power) / (high - low || 1);

  const curves = lines.map(([share, powers]) => {
    const points = powers.map((power, i) => `${(stops[i] ?? 0) / length},${depth(power)}`);
    return svg("polyline", { "data-share": share, points: points.join(" ") });
  });
  const unchanged = svg("line", { x2: 1, y1: depth(0), y2: depth(0) });
  const plot = element("div", "wb-gain-plot", unitSquare(unchanged, ...curves));
  plot.role = "img";
  plot.ariaLabel = `The gradient is multiplied by ${factor(whole.at(-1) ?? 0)} along its path.`;

  const axis = element("div", "wb-gain-axis", ...[high, low].map((x) => muted(`×${factor(x)}`)));
  const caption = muted(`The gradient's size over ${plural(length, "op")}, going back (log scale)`);
  return element(
    "div",
    "wb-row wb-gains",
    element("div", "wb-gain-chart", axis, plot, caption),
    element("div", "wb-gain-keys", ...lines.map(key)),
  );
}

function key([share, powers]: Line): HTMLElement {
  const stroke = svg("polyline", { "data-share": share, points: "0,0.5 1,0.5" });
  const product = element("span", "wb-gain", `×${factor(powers.at(-1) ?? 0)}`);
  return element("div", "wb-key", unitSquare(stroke), `${NAMES[share]} `, product);
}

/** Ten to a power, which may be past the range of a float. The sentences write it alike. */
function factor(power: number): string {
  if (Math.abs(power) >= 300) return `1e${Math.round(power)}`;
  const rounded = Number((10 ** power).toPrecision(2));
  if (power > 0 && power < 5) return formatCount(rounded);
  return Math.abs(power) < 3 ? String(rounded) : rounded.toExponential().replace("+", "");
}
