import { element, muted } from "../common/dom";
import { formatBrief } from "../common/format";
import { svg } from "../ui/svg";
import type { Curve } from "./snapshot";

const WIDTH = 300;
const HEIGHT = 160;
const LEFT = 40;
const BOTTOM = 18;
const PAD = 6;

type Samples = Curve["values"];

/** A function and its derivative, with a dot for each element that lies on the curve. */
export class Plot {
  readonly node: HTMLElement;
  private readonly dots = new Map<number, SVGElement>();
  private readonly low: number;
  private readonly high: number;

  constructor(
    private readonly curve: Curve,
    result: string,
  ) {
    [this.low, this.high] = extent(curve);
    for (const [position, x, y] of curve.marks) {
      this.dots.set(
        position,
        svg("circle", { class: "wb-op-dot", cx: this.x(x), cy: this.y(y), r: 3 }),
      );
    }
    // An inner picture clips the curves where they run off towards a pole.
    const clipped = svg("svg", { height: HEIGHT - BOTTOM });
    clipped.append(
      svg("path", { class: "wb-op-slope", d: this.path(curve.slopes) }),
      svg("path", { class: "wb-op-value", d: this.path(curve.values) }),
      ...this.dots.values(),
    );
    const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" });
    picture.ariaLabel = `${result} and its derivative against ${curve.along}`;
    picture.append(...this.axes(), clipped);
    const keys = element(
      "div",
      "wb-row",
      element("span", "wb-key", element("span", "wb-op-stroke wb-op-value"), result),
      element(
        "span",
        "wb-key",
        element("span", "wb-op-stroke wb-op-slope"),
        `∂${result} / ∂${curve.along}`,
      ),
      curve.held !== "" && muted(`at ${curve.held}`),
    );
    this.node = element("div", "wb-op-plot", picture, keys);
  }

  light(position: number | null): void {
    for (const [own, dot] of this.dots) dot.classList.toggle("wb-op-current", own === position);
  }

  private axes(): SVGElement[] {
    const { reach, along } = this.curve;
    const label = (text: string, x: number, y: number, anchor: string) =>
      svg("text", { x, y, "text-anchor": anchor }, text);
    const d = `M${LEFT} ${this.y(0)}H${this.x(reach)}M${this.x(0)} ${PAD}V${this.y(this.low)}`;
    return [
      svg("path", { class: "wb-op-axis", d }),
      label(formatBrief(-reach), LEFT, HEIGHT - 4, "start"),
      label(along, this.x(0), HEIGHT - 4, "middle"),
      label(formatBrief(reach), this.x(reach), HEIGHT - 4, "end"),
      ...[this.low, this.high].map((y) => label(formatBrief(y), LEFT - 5, this.y(y) + 4, "end")),
    ];
  }

  /** The line breaks at gaps and at jumps, which are steps far larger than those beside them. */
  private path(samples: Samples): string {
    const rise = (i: number) => Math.abs((samples[i] ?? NaN) - (samples[i - 1] ?? NaN));
    const isJump = (i: number) =>
      rise(i) > (this.high - this.low) / 20 && rise(i) > 4 * Math.min(rise(i - 1), rise(i + 1));
    const pieces = samples.map((sample, i) => {
      if (sample === null) return "";
      const x = this.x(this.curve.reach * ((2 * i) / (samples.length - 1) - 1));
      const y = Math.max(-HEIGHT, Math.min(this.y(sample), 2 * HEIGHT));
      return `${Number.isNaN(rise(i)) || isJump(i) ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}`;
    });
    return pieces.join("");
  }

  private x(value: number): number {
    return LEFT + ((value / this.curve.reach + 1) / 2) * (WIDTH - LEFT - PAD);
  }

  private y(value: number): number {
    return PAD + ((this.high - value) / (this.high - this.low)) * (HEIGHT - BOTTOM - 2 * PAD);
  }
}

/** Round limits that take in zero, the dots and the bulk of both curves, but not a pole. */
function extent({ values, slopes, marks }: Curve): [number, number] {
  const bulk = (samples: Samples) => {
    const sorted = samples.filter((sample) => sample !== null).sort((a, b) => a - b);
    const tail = Math.floor(sorted.length * 0.06);
    const [low = 0, high = 0] = [sorted[tail], sorted.at(-1 - tail)];
    const slack = (high - low) / 2;
    return sorted.filter((sample) => sample >= low - slack && sample <= high + slack);
  };
  const all = [0, ...bulk(values), ...bulk(slopes), ...marks.map(([, , y]) => y)];
  const [low, high] = [Math.min(...all), Math.max(...all)];
  if (low === high) return [-1, 1];
  const unit = 10 ** Math.floor(Math.log10(high - low)) / 2;
  return [Math.floor(low / unit) * unit, Math.ceil(high / unit) * unit];
}
