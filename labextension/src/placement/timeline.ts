import { element, spoken } from "../common/dom";
import { formatBytes } from "../common/format";
import { inSteps, onGestures, onKeys } from "../ui/gestures";
import { shifted } from "../ui/span";
import { magnified, tickMarks } from "./axis";
import { describeArrow, describeBar } from "./labels";
import { LANE, laneHeading, Marks, type Target } from "./marks";
import type { Bar, Picked, Span, Window } from "./snapshot";

const USUAL_WIDTH = 800;
const PAN = 0.25;

export interface TimelineOwner {
  /** Null stands for the whole recording. */
  zoomTo(span: Span | null): void;
  pick(target: Target): void;
}

/** A lane for each device, and the gestures and keys that move about in them. */
export class Timeline {
  readonly node: HTMLElement;
  private readonly headings = element("div", "wb-lane-headings");
  private readonly axis = element("div", "wb-time-axis");
  private readonly drawing = element("div", "wb-lanes");
  private readonly tooltip = spoken(element("div", "wb-tooltip"));
  private readonly plot = element("div", "wb-plot-area", this.drawing, this.tooltip);
  private marks: Marks;
  private picked: Picked | null = null;
  private pointer = 0.5;
  /** The keyboard's place, for it may be on a bar that stands for many ops and is not picked. */
  private cursor: { lane: number; bar: Bar } | null = null;

  constructor(
    window: Window,
    private readonly owner: TimelineOwner,
  ) {
    const { plot } = this;
    this.marks = new Marks(window, window.span, USUAL_WIDTH);
    this.node = element("div", "wb-timeline", this.axis, this.headings, plot);
    this.tooltip.hidden = true;
    onGestures(plot, {
      point: (event) => this.point(event),
      click: (event) => this.open(this.marks.at(...this.position(event))),
      drag: () => {
        const { span } = this.marks;
        return (_, right) => owner.zoomTo(shifted(span, -right / plot.clientWidth));
      },
      wheel: inSteps((factor) => owner.zoomTo(magnified(this.marks.span, factor, this.pointer))),
    });
    onKeys(plot, "Timeline", {
      step: (down, right) => this.move(down, right),
      pan: (down, right) =>
        right ? owner.zoomTo(shifted(this.marks.span, right * PAN)) : this.move(down, 0),
      zoom: (factor) => this.magnify(factor),
      fit: () => owner.zoomTo(null),
      activate: () => this.open(this.cursor ?? undefined),
    });
    for (const leaving of ["pointerleave", "blur"]) {
      plot.addEventListener(leaving, () => this.showTooltip(null));
    }
    new ResizeObserver(() => this.show(this.marks.window, this.marks.span)).observe(plot);
  }

  show(window: Window, span: Span, picked = this.picked): void {
    const width = this.plot.clientWidth || USUAL_WIDTH;
    if (span.some((time, i) => time !== this.marks.span[i])) this.showTooltip(null);
    this.marks = new Marks(window, span, width);
    this.picked = picked;
    this.node.hidden = window.lanes.length === 0;
    this.headings.replaceChildren(...window.lanes.map(laneHeading));
    this.axis.replaceChildren(...tickMarks(span, width));
    this.drawing.replaceChildren(...this.marks.lanes(), ...this.marks.arrows(), ...this.halos());
  }

  /** Closes in on what is picked, if that is in sight. */
  magnify(factor: number): void {
    const { span } = this.marks;
    const picked = this.picked?.op ?? this.picked?.copy;
    const place = picked ? this.marks.across(picked.start + picked.duration / 2) : NaN;
    const centred = place >= 0 && place <= 1 ? shifted(span, place - 0.5) : span;
    this.owner.zoomTo(magnified(centred, factor));
  }

  private halos(): HTMLElement[] {
    const { op, copy } = this.picked ?? {};
    if (op) return [this.marks.halo(op.start, op.duration, op.lane)];
    if (!copy) return [];
    const { lanes } = this.marks.window;
    // A device that has no lane of its own shares the last.
    const laneOf = (device: string) =>
      (lanes.findIndex(({ name }) => name === device) + lanes.length) % lanes.length;
    const ends = [copy.source, copy.destination].map(laneOf);
    return [this.marks.halo(copy.start, copy.duration, ...ends)];
  }

  /** What stands for many is zoomed into, and what stands for one is picked. */
  private open(target: Target | undefined): void {
    if (!target) return;
    const [start, duration] = "bar" in target ? target.bar : target.arrow;
    const count = "bar" in target ? target.bar[2] : target.arrow[4];
    if ("bar" in target) this.cursor = target;
    const closer = magnified([start, start + duration], 1 / 3);
    const [from, to] = this.marks.span;
    if (count > 1 && closer[1] - closer[0] < to - from) this.owner.zoomTo(closer);
    else this.owner.pick(target);
  }

  private position({ clientX, clientY }: MouseEvent): [x: number, y: number] {
    const { left, top } = this.plot.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  private point(event: MouseEvent): void {
    const { marks } = this;
    const [x, y] = this.position(event);
    const [target, held] = [marks.at(x, y), marks.heldAt(x, y)];
    this.pointer = x / this.plot.clientWidth;
    this.plot.style.cursor = target ? "pointer" : "";
    if (!target) this.showTooltip(held === undefined ? null : `${formatBytes(held)} held`, y);
    else if ("bar" in target) this.showTooltip(describeBar(target.bar, marks.window), y);
    else this.showTooltip(describeArrow(target.arrow, marks.window), y);
  }

  private showTooltip(text: string | null, y = 0): void {
    const { tooltip, plot } = this;
    tooltip.hidden = text === null;
    tooltip.textContent = text;
    if (text === null) return;
    const left = Math.min(this.pointer * plot.clientWidth, plot.clientWidth - tooltip.offsetWidth);
    tooltip.style.left = `${Math.max(left, 0)}px`;
    tooltip.style.top = `${Math.floor(y / LANE) * LANE + 8}px`;
  }

  /** To the next bar in sight along the lane, or to the nearest in the next lane that has any. */
  private move(down: number, right: number): void {
    const { window, span } = this.marks;
    const lanes = window.lanes.map(({ bars }) => bars.filter((bar) => this.marks.isInSight(bar)));
    const occupied = [...lanes.keys()].filter((lane) => lanes[lane]?.length);
    const here = occupied.indexOf(this.cursor?.lane ?? -1);
    const lane = occupied[here < 0 ? 0 : here + down];
    const bars = lanes[lane ?? -1] ?? [];
    const time = this.cursor?.bar[0] ?? span[0];
    const [closest] = bars.toSorted((a, b) => Math.abs(a[0] - time) - Math.abs(b[0] - time));
    const now = bars.find((bar) => bar[4] === this.cursor?.bar[4]);
    const bar = now ? bars[bars.indexOf(now) + right] : closest;
    if (lane === undefined || !bar) return;
    this.cursor = { lane, bar };
    this.owner.pick(this.cursor);
    this.pointer = this.marks.across(bar[0]);
    this.showTooltip(describeBar(bar, window), lane * LANE);
  }
}
