/** The time axis: which stretch of it is in sight, and its ticks. */

import { element } from "../common/dom";
import type { Span } from "./snapshot";

const SHORTEST_SPAN = 200;
const UNITS = ["ns", "µs", "ms", "s"];
const PIXELS_TO_A_CHARACTER = 7;

/** How far across a span a time is, from 0 to 1. */
export function share([start, end]: Span, time: number): number {
  return (time - start) / (end - start);
}

/** Keeps the time that is `anchor` of the way across where it is. */
export function magnified([start, end]: Span, factor: number, anchor = 0.5): Span {
  const length = Math.max((end - start) / factor, SHORTEST_SPAN);
  const from = start + anchor * (end - start - length);
  return [from, from + length];
}

export function shifted([start, end]: Span, shares: number): Span {
  return [start + shares * (end - start), end + shares * (end - start)];
}

/** A stretch with as much again on either side. */
export function around(start: number, duration: number): Span {
  return magnified([start, start + duration], 1 / 3);
}

/** Slides a span into a recording. Null stands for all of it, however it grows. */
export function confined([start, end]: Span, duration: number): Span | null {
  const length = Math.round(end - start);
  const from = Math.round(Math.max(0, Math.min(start, duration - length)));
  return length < duration ? [from, from + length] : null;
}

/** Round times, each with the digits that showTooltip it from the next. */
export function ticks(span: Span, width: number): HTMLElement[] {
  const [start, end] = span;
  const thousands = Math.min(Math.floor(Math.log10(end) / 3), UNITS.length - 1);
  const characters = 11 + Math.log10(end / (end - start));
  const least = Math.max(((end - start) * characters * PIXELS_TO_A_CHARACTER) / width, 1);
  const power = Math.floor(Math.log10(least));
  const multiple = [1, 2, 5].find((each) => each * 10 ** power >= least) ?? 10;
  const step = multiple * 10 ** power;
  const digits = Math.max(3 * thousands - power - (multiple === 10 ? 1 : 0), 0);

  const first = Math.ceil(start / step);
  return Array.from({ length: Math.ceil(end / step) - first }, (_, i) => {
    const time = (first + i) * step;
    const text = time ? `${(time / 1000 ** thousands).toFixed(digits)} ${UNITS[thousands]}` : "0";
    const fits = (1 - share(span, time)) * width > text.length * PIXELS_TO_A_CHARACTER;
    const made = element("span", "wb-time-tick", fits && text);
    made.style.left = `${100 * share(span, time)}%`;
    return made;
  });
}
