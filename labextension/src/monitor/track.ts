import { Chart, type Point } from "../ui/chart/chart";
import type { Scale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";

/** A chart with steps across it. The view scrubs when one is pressed, and moves its cursor. */
export class Track extends Chart {
  constructor(axis: StepAxis, y: Scale) {
    super("wb-monitor-track", axis.across, y);
    // All cursors follow one variable, so scrubbing sets one style however many tracks there are.
    this.mark("wb-chart-cursor", 0).style.left = "var(--wb-monitor-cursor)";
  }

  dots(points: Point[]): void {
    for (const point of points) this.mark("wb-chart-dot wb-monitor-dot", ...point);
  }

  /** Marks the first of each unbroken run of positions, and draws a rule along the rest. */
  nonfinite(positions: number[], stepOf: (position: number) => number): void {
    const flagged = new Set(positions);
    for (const first of positions.filter((position) => !flagged.has(position - 1))) {
      let last = first;
      while (flagged.has(last + 1)) last++;
      this.path(`M${this.x(stepOf(first))},0H${this.x(stepOf(last))}`, "wb-monitor-run");
      this.mark("wb-chart-nonfinite wb-monitor-nonfinite", stepOf(first), Infinity);
    }
  }
}
