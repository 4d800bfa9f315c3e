import { formatCount } from "../common/format";
import { linearScale, type Scale } from "../ui/chart/scale";
import type { MonitorSnapshot } from "./snapshot";

export type Steps = [first: number, last: number];

/** The axis of steps that all the charts share, and the places on it that were kept. */
export class StepAxis {
  readonly count: number;
  readonly frames: number[];
  /** The steps in sight. */
  readonly window: Steps;
  readonly across: Scale;
  /** Where scrubbing can rest: at the end of each column in sight, and at each frame. */
  readonly stops: number[];
  /** The most steps that a column in sight stands for. */
  readonly span: number;
  private readonly ends: number[];

  constructor({ count, span, ends, frames }: MonitorSnapshot, window: Steps | null) {
    [this.count, this.frames, this.window] = [count, frames, window ?? [1, count]];
    this.across = linearScale(this.window);
    const length = Math.ceil(count / span);
    this.ends = ends ?? Array.from({ length }, (_, i) => Math.min((i + 1) * span, count));
    const stops = [...this.ends, ...frames, this.window[1]].filter((step) => this.shows(step));
    this.stops = [...new Set(stops)].sort((a, b) => a - b);
    const inSight = [...this.ends.keys()].filter((column) => this.showsColumn(column));
    this.span = Math.max(1, ...inSight.map((column) => lengthOf(this.stepsOf(column))));
  }

  get isZoomed(): boolean {
    return lengthOf(this.window) < this.count;
  }

  shows(step: number): boolean {
    return this.window[0] <= step && step <= this.window[1];
  }

  showsColumn(column: number): boolean {
    return lengthOf(this.visiblePartOf(column)) > 0;
  }

  /** The step at which a column is drawn. */
  middleOf(column: number): number {
    const [first, last] = this.visiblePartOf(column);
    return (first + last) / 2;
  }

  /** A stop in the column that is drawn this far across. */
  stopAt(across: number): number {
    const [first, last] = this.window;
    const step = Math.round(first + across * (last - first));
    return this.stops.find((stop) => stop >= step) ?? last;
  }

  columnOf(step: number): number {
    return this.ends.findIndex((end) => end >= step);
  }

  nameOf(column: number): string {
    return formatSteps(this.stepsOf(column));
  }

  /** The position of the latest frame by this step. A later one could show trouble too early. */
  frameOf(step: number): number {
    return Math.max(this.frames.filter((frame) => frame <= step).length - 1, 0);
  }

  /** The positions of the frames in sight. */
  visibleFrames(): number[] {
    return this.frames.flatMap((step, frame) => (this.shows(step) ? [frame] : []));
  }

  stepOf(frame: number): number {
    return this.frames[frame] ?? 0;
  }

  private stepsOf(column: number): Steps {
    return [(this.ends[column - 1] ?? 0) + 1, this.ends[column] ?? 0];
  }

  private visiblePartOf(column: number): Steps {
    const [first, last] = this.stepsOf(column);
    return [Math.max(first, this.window[0]), Math.min(last, this.window[1])];
  }
}

export function lengthOf([first, last]: Steps): number {
  return last - first + 1;
}

export function formatSteps(steps: Steps): string {
  const [first, last] = steps.map(formatCount);
  return first === last ? `step ${first}` : `steps ${first}–${last}`;
}
