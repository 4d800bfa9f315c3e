import { button, element } from "../common/dom";
import { formatCount } from "../common/format";
import type { Timeline } from "./timeline";

/** Picks a step, from its slider or from any track in `area`. Null stands for the latest. */
export class Scrubber {
  readonly root: HTMLElement;
  private readonly slider = element("input", "wb-range");
  private readonly label = element("span", "wb-monitor-picked");
  private readonly latest: HTMLElement;
  private timeline: Timeline | null = null;

  constructor(
    private readonly area: HTMLElement,
    private readonly onPick: (step: number | null) => void,
  ) {
    Object.assign(this.slider, { type: "range", min: 0, ariaLabel: "Step" });
    this.slider.addEventListener("input", () => {
      this.pick(this.timeline?.stops[this.slider.valueAsNumber]);
    });
    this.latest = button("wb-link", () => onPick(null), "Latest");
    this.root = element("div", "wb-monitor-scrubber", this.label, this.slider, this.latest);
    area.addEventListener("pointerdown", (event) => this.drag(event));
  }

  place(timeline: Timeline, picked: number | null): void {
    this.timeline = timeline;
    const step = picked ?? timeline.count;
    this.root.hidden = timeline.count < 2;
    this.slider.max = String(timeline.stops.length - 1);
    this.slider.valueAsNumber = timeline.stops.findIndex((stop) => stop >= step);
    this.label.textContent = this.slider.ariaValueText = `Step ${formatCount(step)}`;
    this.label.style.minWidth = `${formatCount(timeline.count).length + 5}ch`;
    // A button that was really disabled would lose the focus.
    this.latest.ariaDisabled = String(picked === null);
    this.area.classList.toggle("wb-monitor-scrubbed", picked !== null);
    this.area.style.setProperty("--wb-monitor-cursor", `${100 * timeline.across(step)}%`);
  }

  private pick(step: number | undefined): void {
    const isLatest = step === this.timeline?.count;
    if (step !== undefined) this.onPick(isLatest ? null : step);
  }

  /** The area takes the pointer, since a track is replaced whenever there is news. */
  private drag(press: PointerEvent): void {
    const track = (press.target as Element).closest(".wb-monitor-track");
    if (!track || press.button !== 0) return;
    const { left, width } = track.getBoundingClientRect();
    const move = ({ clientX }: PointerEvent) =>
      this.pick(this.timeline?.stopAt((clientX - left) / width));
    const end = () => {
      this.area.removeEventListener("pointermove", move);
      this.slider.focus({ preventScroll: true, focusVisible: false });
    };
    this.area.setPointerCapture(press.pointerId);
    this.area.addEventListener("pointermove", move);
    this.area.addEventListener("lostpointercapture", end, { once: true });
    move(press);
  }
}
