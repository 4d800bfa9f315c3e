import { type CurveFactory, curveLinear, curveLinearClosed, curveStepAfter, line } from "d3-shape";
import { element, muted } from "../../common/dom";
import { svg } from "../svg";
import type { Scale } from "./scale";

export type Point = [x: number, y: number];

/** Of a position from 0 to 1: a hundredth of a pixel, on a chart as wide as a notebook. */
const DIGITS = 5;

/**
 * A plot area with two scales, and the marks on it. The style sheet gives it its size: paths are
 * stretched over a unit square and the other marks are placed in percent, so it is never measured
 * and needs no redrawing when it is resized.
 */
export class Chart {
  readonly node: HTMLElement;
  private readonly picture = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });

  constructor(
    className: string,
    readonly x: Scale,
    readonly y: Scale,
  ) {
    this.node = element("div", `wb-chart ${className}`, this.picture);
  }

  /** It breaks wherever y is NaN or infinite. */
  line(points: Point[], className = ""): void {
    this.curve(points, `wb-chart-line ${className}`, curveLinear);
  }

  /** The area between two lines. */
  band(upper: Point[], lower: Point[]): void {
    this.curve([...upper, ...lower.toReversed()], "wb-chart-band", curveLinearClosed);
  }

  /** The area over zero, in which each y holds until the next x, and the last until `end`. */
  steps(points: Point[], end: number, className = ""): void {
    const [start] = points[0] ?? [end];
    this.curve([[start, 0], ...points, [end, 0]], `wb-chart-area ${className}`, curveStepAfter);
  }

  /** A faint line across the chart at a value of y. */
  rule(y: number): void {
    this.path(`M0,${1 - this.y(y)}h1`, "wb-chart-rule");
  }

  /** Path data in the unit square, whose origin is at the top left. */
  path(data: string, className: string): void {
    this.picture.append(svg("path", { class: className, d: data }));
  }

  /** An element at a point. With no y it is as tall as the chart, and Infinity is the top edge. */
  mark(className: string, x: number, y?: number): HTMLElement {
    const made = element("span", `wb-chart-mark ${className}`);
    if (y !== undefined) made.style.top = `${100 * (1 - this.height(y))}%`;
    else made.classList.add("wb-chart-upright");
    this.move(made, x);
    return this.node.appendChild(made);
  }

  move(mark: HTMLElement, x: number): void {
    mark.style.left = `${100 * this.x(x)}%`;
  }

  height(y: number): number {
    return y === Infinity ? 1 : this.y(y);
  }

  /** The chart, with an axis to its left and another beneath it. */
  withAxes(left: HTMLElement, bottom: HTMLElement): HTMLElement {
    return element("div", "wb-chart-frame", left, this.node, bottom);
  }

  private curve(points: Point[], className: string, curve: CurveFactory): void {
    const draw = line<Point>(
      ([x]) => this.x(x),
      ([, y]) => 1 - this.y(y),
    ).defined(([, y]) => Number.isFinite(y));
    this.path(draw.curve(curve).digits(DIGITS)(points) ?? "", className);
  }
}

/** Labels at even distances, from the left or from the top. */
export function axisLabels(along: "x" | "y", labels: (string | Node)[], className = "") {
  const parts = labels.map((label) => (typeof label === "string" ? muted(label) : label));
  return element("div", `wb-chart-axis wb-chart-${along} ${className}`, ...parts);
}

/** A piece of a line, for a legend. */
export function lineSample(className = ""): HTMLElement {
  const chart = new Chart("wb-chart-line-sample", Number, Number);
  chart.path("M0,0.5h1", `wb-chart-line ${className}`);
  return chart.node;
}

/** A histogram. A bar that counts anything is never too short to see. */
export function barChart(counts: number[]): { node: HTMLElement; bars: HTMLElement[] } {
  const tallest = Math.max(...counts, 1);
  const bars = counts.map((count) => {
    const fill = element("span", "");
    fill.hidden = count === 0;
    fill.style.height = `${(100 * count) / tallest}%`;
    return element("span", "wb-bin", fill);
  });
  return { node: element("div", "wb-bins", ...bars), bars };
}
