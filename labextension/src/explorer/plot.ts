import { element, hbox, legendKey, muted } from "../common/dom";
import { formatBrief } from "../common/format";
import { axisLabels, Chart, lineSample, type Point } from "../ui/chart/chart";
import { type Extent, extentOf, linearScale, rounded } from "../ui/chart/scale";
import type { Curve } from "./snapshot";

type Samples = Curve["values"];

/** A function and its derivative, with a dot for each element that lies on the curve. */
export class CurvePlot {
  readonly node: HTMLElement;
  private readonly dots = new Map<number, HTMLElement>();

  constructor(curve: Curve, result: string) {
    const { reach, along, held } = curve;
    const extent = bulkExtent(curve);
    const chart = new Chart("", linearScale([-reach, reach]), linearScale(extent));
    chart.rule(0);
    chart.mark("wb-op-origin", 0);
    chart.line(pointsOf(curve.slopes, reach, extent), "wb-op-slope");
    chart.line(pointsOf(curve.values, reach, extent), "wb-op-value");
    for (const [position, x, y] of curve.marks) {
      this.dots.set(position, chart.mark("wb-op-dot", x, y));
    }
    chart.node.role = "img";
    chart.node.ariaLabel = `${result} and its derivative against ${along}`;
    const framed = chart.withAxes(
      axisLabels("y", extent.map(formatBrief).reverse()),
      axisLabels("x", [formatBrief(-reach), along, formatBrief(reach)]),
    );
    const keys = hbox(
      "",
      legendKey(lineSample("wb-op-value"), result),
      legendKey(lineSample("wb-op-slope"), `∂${result} / ∂${along}`),
      held !== "" && muted(`at ${held}`),
    );
    framed.append(keys);
    this.node = element("div", "wb-op-plot", framed);
  }

  light(position: number | null): void {
    for (const [own, dot] of this.dots) dot.classList.toggle("wb-op-current", own === position);
  }
}

/** The line breaks at gaps and at jumps, which are steps far larger than those beside them. */
export function pointsOf(samples: Samples, reach: number, [low, high]: Extent): Point[] {
  const height = high - low;
  const rise = (i: number) => Math.abs((samples[i] ?? NaN) - (samples[i - 1] ?? NaN));
  const isJump = (i: number) =>
    rise(i) > height / 20 && rise(i) > 4 * Math.min(rise(i - 1), rise(i + 1));
  return samples.flatMap((sample, i): Point[] => {
    const x = reach * ((2 * i) / (samples.length - 1) - 1);
    // Towards a pole, the path stops a little way out of sight.
    const point: Point = [x, Math.max(low - height, Math.min(sample ?? NaN, high + height))];
    return isJump(i) ? [[x, NaN], point] : [point];
  });
}

/** Round limits that take in zero, the dots and the bulk of both curves, but not a pole. */
export function bulkExtent({ values, slopes, marks }: Curve): Extent {
  const bulk = (samples: Samples) => {
    const sorted = samples.filter((sample) => sample !== null).sort((a, b) => a - b);
    const tail = Math.floor(sorted.length * 0.06);
    const [low = 0, high = 0] = [sorted[tail], sorted.at(-1 - tail)];
    const slack = (high - low) / 2;
    return sorted.filter((sample) => sample >= low - slack && sample <= high + slack);
  };
  const all = [0, ...bulk(values), ...bulk(slopes), ...marks.map(([, , y]) => y)];
  const [low, high] = extentOf(all);
  return low < high ? rounded([low, high]) : [-1, 1];
}
