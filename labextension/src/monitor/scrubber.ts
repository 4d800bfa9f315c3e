import { button, element } from "../common/dom";
import { formatCount } from "../common/format";
import { tool, zoomTools } from "../ui/toolbar";
import { formatSteps, type StepAxis } from "./axis";

const ZOOM_STEP = 4;
const ZOOM_PER_WHEEL_PIXEL = 0.01;

/** Picks a step, from its slider or any track in `area`, and zooms about it. Null is the latest. */
export class Scrubber {
  readonly root: HTMLElement;
  private readonly slider = element("input", "wb-range");
  private readonly label = element("span", "wb-monitor-picked");
  private readonly window = element("span", "wb-muted wb-monitor-window");
  private readonly latest: HTMLElement;
  private axis: StepAxis | null = null;

  constructor(
    private readonly area: HTMLElement,
    private readonly onPick: (step: number | null) => void,
    private readonly onZoom: (factor: number) => void,
  ) {
    Object.assign(this.slider, { type: "range", min: 0, ariaLabel: "Step" });
    this.slider.addEventListener("input", () => {
      this.pick(this.axis?.stops[this.slider.valueAsNumber]);
    });
    this.latest = button("wb-link", () => onPick(null), "Latest");
    const fit = tool("Fit", "Show the whole run", () => onZoom(0));
    const parts = [this.latest, this.window, zoomTools(onZoom, ZOOM_STEP, fit)];
    this.root = element("div", "wb-monitor-scrubber", this.label, this.slider, ...parts);
    area.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    area.addEventListener("pointerdown", (event) => this.drag(event));
  }

  place(axis: StepAxis, picked: number | null): void {
    this.axis = axis;
    const step = picked ?? axis.count;
    this.root.hidden = axis.count < 2;
    this.slider.max = String(axis.stops.length - 1);
    this.slider.valueAsNumber = axis.stops.findIndex((stop) => stop >= step);
    this.label.textContent = this.slider.ariaValueText = `Step ${formatCount(step)}`;
    this.label.style.minWidth = `${formatCount(axis.count).length + 5}ch`;
    this.window.textContent = axis.isZoomed ? formatSteps(axis.window) : "";
    // A button that was really disabled would lose the focus.
    this.latest.ariaDisabled = String(picked === null);
    this.area.classList.toggle("wb-monitor-scrubbed", picked !== null);
    this.area.style.setProperty("--wb-monitor-cursor", `${100 * axis.across(step)}%`);
  }

  private pick(step: number | undefined): void {
    const isLatest = step === this.axis?.count;
    if (step !== undefined) this.onPick(isLatest ? null : step);
  }

  private wheel(event: WheelEvent): void {
    const track = (event.target as Element).closest(".wb-monitor-track");
    if (!track || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.pickAt(event, track.getBoundingClientRect());
    this.onZoom(2 ** (-event.deltaY * ZOOM_PER_WHEEL_PIXEL));
  }

  private pickAt({ clientX }: MouseEvent, { left, width }: DOMRect): void {
    this.pick(this.axis?.stopAt((clientX - left) / width));
  }

  /** The area takes the pointer, since a track is replaced whenever there is news. */
  private drag(press: PointerEvent): void {
    const track = (press.target as Element).closest(".wb-monitor-track");
    if (!track || press.button !== 0) return;
    const box = track.getBoundingClientRect();
    const move = (event: PointerEvent) => this.pickAt(event, box);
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
