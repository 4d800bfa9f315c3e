import { formatCount } from "../common/format";
import type { MonitorSnapshot } from "./snapshot";

/** The axis of steps that all the charts share, and the places on it that were kept. */
export class Timeline {
  readonly count: number;
  readonly frames: number[];
  /** Where scrubbing can rest: at the end of each column, and at each frame. */
  readonly stops: number[];
  private readonly span: number;

  constructor({ count, span, frames }: MonitorSnapshot) {
    [this.count, this.span, this.frames] = [count, span, frames];
    const ends = Array.from({ length: Math.ceil(count / span) }, (_, i) => this.stepsOf(i)[1]);
    this.stops = [...new Set([...ends, ...frames])].sort((a, b) => a - b);
  }

  /** How far across a chart a step lies, from 0 to 1. */
  across(step: number): number {
    return this.count > 1 ? (step - 1) / (this.count - 1) : 0.5;
  }

  acrossColumn(column: number): number {
    const [first, last] = this.stepsOf(column);
    return this.across((first + last) / 2);
  }

  /** A stop in the column that is drawn this far across. */
  stopAt(across: number): number {
    const step = Math.round(1 + Math.min(Math.max(across, 0), 1) * (this.count - 1));
    return this.stops.find((stop) => stop >= step) ?? this.count;
  }

  columnOf(step: number): number {
    return Math.floor((step - 1) / this.span);
  }

  nameOf(column: number): string {
    const [first, last] = this.stepsOf(column).map(formatCount);
    return first === last ? `step ${first}` : `steps ${first}–${last}`;
  }

  /** The position of the nearest frame. */
  frameOf(step: number): number {
    const distances = this.frames.map((frame) => Math.abs(frame - step));
    return distances.indexOf(Math.min(...distances));
  }

  private stepsOf(column: number): [first: number, last: number] {
    return [column * this.span + 1, Math.min((column + 1) * this.span, this.count)];
  }
}
