/** What is drawn on the timeline, and which of it is under the pointer. */

import { element, muted } from "../common/dom";
import { formatBytes, plural } from "../common/format";
import { Chart } from "../ui/chart/chart";
import { linearScale, type Scale } from "../ui/chart/scale";
import { formatTime } from "./labels";
import type { Arrow, Bar, Lane, Span, Window } from "./snapshot";

/** In pixels, as in placement.css. */
export const LANE = 52;
const BAR_TOP = 7;
const BAR = 18;
const REACH = 4;
const PIXELS_TO_A_CHARACTER = 6.7;

export type Target = { bar: Bar; lane: number } | { arrow: Arrow };

export function laneHeading({ name, ops, busy, peak }: Lane): HTMLElement {
  const title = element("span", "wb-name", name);
  title.title = name;
  const isLogical = /^cpu:[1-9]/.test(name);
  return element(
    "div",
    "wb-lines wb-lane-heading",
    element("span", "", title, isLogical && muted(" logical")),
    muted(ops > 0 ? `${plural(ops, "op")}, ${formatTime(busy)}` : "no ops"),
    peak ? muted(`peak ${formatBytes(peak)}`) : null,
  );
}

/** A window as it looks over some span, which need not be its own, at some width. */
export class Marks {
  readonly across: Scale;

  constructor(
    readonly window: Window,
    readonly span: Span,
    private readonly width: number,
  ) {
    this.across = linearScale(span);
  }

  lanes(): HTMLElement[] {
    return this.window.lanes.map((lane) => {
      const bars = lane.bars.filter((bar) => this.isInSight(bar));
      return element("div", "wb-lane", this.memory(lane), ...bars.map((bar) => this.bar(bar)));
    });
  }

  arrows(): HTMLElement[] {
    return this.window.arrows.filter((arrow) => this.isInSight(arrow)).map((x) => this.arrow(x));
  }

  /** A frame around what is picked, whether or not that has a bar or an arrow to itself. */
  halo(start: number, duration: number, ...lanes: number[]): HTMLElement {
    const made = this.stretched(element("div", "wb-halo"), start, duration);
    const [top, bottom] = [Math.min(...lanes), Math.max(...lanes)];
    made.style.top = `${top * LANE + BAR_TOP}px`;
    made.style.height = `${(bottom - top) * LANE + BAR}px`;
    made.hidden = !this.isInSight([start, duration]);
    return made;
  }

  /** The nearest within reach, since most marks are thinner than a pointer can aim. */
  at(x: number, y: number): Target | undefined {
    const lane = Math.floor(y / LANE);
    const gap = (start: number, duration: number) =>
      Math.max(this.x(start) - x, x - this.x(start + duration), 0);
    const down = y - lane * LANE - BAR_TOP;
    const bars = down >= 0 && down <= BAR ? (this.window.lanes[lane]?.bars ?? []) : [];
    const bar = nearest(bars, ([start, duration]) => gap(start, duration));
    if (bar) return { bar, lane };
    const arrow = nearest(this.window.arrows, (each) => {
      const [top, bottom] = heightsOf(each);
      return y < top || y > bottom ? Infinity : gap(each[0], each[4] === 1 ? each[1] : 0);
    });
    return arrow && { arrow };
  }

  /** What a lane's device held at the time under the pointer. */
  heldAt(x: number, y: number): number | undefined {
    const lane = this.window.lanes[Math.floor(y / LANE)];
    return lane?.peak ? lane.memory.findLast(([time]) => this.x(time) <= x)?.[1] : undefined;
  }

  isInSight([start, duration]: [number, number, ...number[]]): boolean {
    return start + duration >= this.span[0] && start <= this.span[1];
  }

  private x(time: number): number {
    return this.across(time) * this.width;
  }

  private clipped(time: number): number {
    return Math.max(0, Math.min(this.across(time), 1));
  }

  private stretched(mark: HTMLElement, start: number, duration: number): HTMLElement {
    mark.style.left = `${100 * this.clipped(start)}%`;
    mark.style.width = `${100 * (this.clipped(start + duration) - this.clipped(start))}%`;
    return mark;
  }

  private bar([start, duration, ops, busy, , index]: Bar): HTMLElement {
    const call = this.window.calls[index];
    const label = ops === 1 ? (call?.op ?? "") : plural(ops, "op");
    const pixels = (this.clipped(start + duration) - this.clipped(start)) * this.width;
    const fits = pixels > (label.length + 1) * PIXELS_TO_A_CHARACTER;
    const made = element("div", "wb-op", fits && label);
    made.dataset.kind = call?.kind;
    if (ops > 1) made.style.opacity = String(0.4 + (0.6 * busy) / (duration || 1));
    return this.stretched(made, start, duration);
  }

  private arrow(arrow: Arrow): HTMLElement {
    const [start, duration, source, destination, count, , , crossings] = arrow;
    const made = element("div", `wb-transfer ${destination < source ? "wb-up" : "wb-down"}`);
    const [top, bottom] = heightsOf(arrow);
    made.classList.toggle("wb-again", crossings > 1);
    made.classList.toggle("wb-many", count > 1);
    made.style.top = `${top}px`;
    made.style.height = `${bottom - top}px`;
    return this.stretched(made, start, count === 1 ? duration : 0);
  }

  private memory({ memory, peak }: Lane): HTMLElement | null {
    if (!peak) return null;
    const chart = new Chart("wb-held", (time) => this.clipped(time), linearScale([0, peak]));
    chart.steps(memory, this.window.span[1]);
    return chart.node;
  }
}

/** An arrow runs between the facing edges of two lanes' bars. */
function heightsOf([, , source, destination]: Arrow): [top: number, bottom: number] {
  const top = Math.min(source, destination) * LANE + BAR_TOP + BAR;
  return [top, Math.max(Math.max(source, destination) * LANE + BAR_TOP, top + BAR)];
}

function nearest<Mark>(marks: Mark[], distance: (mark: Mark) => number): Mark | undefined {
  const near = marks.filter((mark) => distance(mark) <= REACH);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}
