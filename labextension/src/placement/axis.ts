/** The time axis: which stretch of it is in sight, and its ticks. */

import { scaleLinear } from "d3-scale";
import { TIME_UNITS } from "../common/constants";
import { element } from "../common/dom";
import { resized, type Span } from "../ui/span";

const SHORTEST_SPAN = 200;
const PIXELS_TO_A_CHARACTER = 7;
/** d3 rounds the distance between ticks to 1, 2 or 5, which shortens it by up to this ratio. */
const ROUNDING = 1.6;

/** Keeps the time that is `anchor` of the way across where it is. */
export function magnified(span: Span, factor: number, anchor = 0.5): Span {
  return resized(span, Math.max((span[1] - span[0]) / factor, SHORTEST_SPAN), anchor);
}

/** Round times, each with its place from 0 to 1 and the digits that tell it from the next. */
export function timeTicks([start, end]: Span, width: number): [place: number, text: string][] {
  const thousands = Math.min(Math.floor(Math.log10(end || 1) / 3), TIME_UNITS.length - 1);
  const scale = scaleLinear([start / 1000 ** thousands, end / 1000 ** thousands], [0, 1]);
  const characters = 11 + Math.log10(end / (end - start));
  const count = width / (characters * PIXELS_TO_A_CHARACTER * ROUNDING);
  const format = scale.tickFormat(count, "f");
  return scale
    .ticks(count)
    .map((time) => [scale(time), time ? `${format(time)} ${TIME_UNITS[thousands]}` : "0"]);
}

/** A tick too near the right edge goes without its text. */
export function tickMarks(span: Span, width: number): HTMLElement[] {
  return timeTicks(span, width).map(([place, text]) => {
    const fits = (1 - place) * width > text.length * PIXELS_TO_A_CHARACTER;
    const made = element("span", "wb-time-tick", fits && text);
    made.style.left = `${100 * place}%`;
    return made;
  });
}
