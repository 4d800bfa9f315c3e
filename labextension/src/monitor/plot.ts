import { element } from "../common/dom";
import { svg, unitSquare } from "../ui/svg";

/** Across and up, each from 0 to 1. */
export type Point = [x: number, y: number];

/**
 * Maps the finite values that it was fitted to onto heights from 0 to 1. Those that span less than
 * `leastExtent`, in logarithms on a log scale, keep to the middle.
 */
export class Scale {
  readonly low: number;
  readonly high: number;

  constructor(
    values: number[],
    readonly isLog: boolean,
    private readonly leastExtent = 0,
  ) {
    const finite = values.filter(Number.isFinite);
    [this.low, this.high] = [Math.min(...finite), Math.max(...finite)];
  }

  /** What is too small for it lies on the floor, as zero does on a log scale. */
  height(value: number): number {
    if (value < this.low) return 0;
    const level = this.isLog ? Math.log : Number;
    // In halves, since the width of a float64 range can overflow.
    const [low, high] = [level(this.low) / 2, level(this.high) / 2];
    const extent = Math.max(high - low, this.leastExtent / 2);
    return extent > 0 ? 0.5 + (level(value) / 2 - (low + high) / 2) / extent : 0.5;
  }
}

/** An area with steps across it. The view scrubs when one is pressed, and moves its cursor. */
export function track(...marks: Element[]): HTMLElement {
  return element("div", "wb-monitor-track", ...marks, element("div", "wb-monitor-cursor"));
}

export function shape(kind: "line" | "band" | "bars", points: Point[]): SVGElement {
  const corners = points.map(([x, y]) => `${x},${1 - y}`).join(" ");
  const picture = unitSquare(svg("polyline", { points: corners }));
  picture.classList.add(`wb-monitor-${kind}`);
  return picture;
}

export function mark(kind: "dot" | "nonfinite", [x, y]: Point): HTMLElement {
  const made = element("span", `wb-monitor-mark wb-monitor-${kind}`);
  made.style.left = `${100 * x}%`;
  made.style.bottom = `${100 * y}%`;
  return made;
}

/** Marks the first of each unbroken run of positions, and draws a rule along the rest. */
export function nonfiniteMarks(positions: number[], across: (position: number) => number) {
  const flagged = new Set(positions);
  return positions
    .filter((position) => !flagged.has(position - 1))
    .flatMap((first) => {
      let last = first;
      while (flagged.has(last + 1)) last++;
      const rule = element("span", "wb-monitor-run");
      rule.style.left = `${100 * across(first)}%`;
      rule.style.right = `${100 * (1 - across(last))}%`;
      return [rule, mark("nonfinite", [across(first), 1])];
    });
}
