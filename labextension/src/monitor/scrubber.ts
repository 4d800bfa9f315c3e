import { button, element } from "../common/dom";
import { formatCount } from "../common/format";
import { type Drag, onGestures } from "../ui/gestures";
import { slider, tool, zoomTools } from "../ui/toolbar";
import { formatSteps, type StepAxis } from "./axis";

const ZOOM_STEP = 4;

/** Picks a step, from its slider or any track in `area`, and zooms about it. Null is the latest. */
export class Scrubber {
  readonly node: HTMLElement;
  private readonly slider = slider("Step", 0, (stop) => this.pick(this.axis?.stops[stop]));
  private readonly label = element("span", "wb-monitor-picked");
  private readonly window = element("span", "wb-muted wb-monitor-window");
  private readonly latest: HTMLElement;
  private axis: StepAxis | null = null;

  constructor(
    private readonly area: HTMLElement,
    private readonly onPick: (step: number | null) => void,
    onZoom: (factor: number) => void,
  ) {
    this.latest = button("wb-link", () => onPick(null), "Latest");
    const fit = tool("Fit", "Show the whole run", () => onZoom(0));
    const parts = [this.latest, this.window, zoomTools(onZoom, ZOOM_STEP, fit)];
    this.node = element("div", "wb-monitor-scrubber", this.label, this.slider, ...parts);
    // The area takes the pointer, since a track is replaced whenever there is news.
    onGestures(area, {
      accepts: (event) => trackOf(event) !== null,
      wheel: (notches, event) => {
        this.scrub(event);
        onZoom(2 ** (notches / 2));
      },
      drag: (press) => this.scrub(press),
      release: () => this.slider.focus({ preventScroll: true, focusVisible: false }),
    });
  }

  place(axis: StepAxis, picked: number | null): void {
    this.axis = axis;
    const step = picked ?? axis.count;
    this.node.hidden = axis.count < 2;
    this.slider.max = String(axis.stops.length - 1);
    this.slider.valueAsNumber = axis.stops.findIndex((stop) => stop >= step);
    this.label.textContent = this.slider.ariaValueText = `Step ${formatCount(step)}`;
    this.label.style.minWidth = `${formatCount(axis.count).length + 5}ch`;
    this.window.textContent = formatSteps(axis.window);
    this.window.hidden = !axis.isZoomed;
    // A button that was really disabled would lose the focus.
    this.latest.ariaDisabled = String(picked === null);
    this.area.classList.toggle("wb-monitor-scrubbed", picked !== null);
    this.area.style.setProperty("--wb-monitor-cursor", `${100 * axis.across(step)}%`);
  }

  private pick(step: number | undefined): void {
    const isLatest = step === this.axis?.count;
    if (step !== undefined) this.onPick(isLatest ? null : step);
  }

  /** Picks the step under the pointer, and gives the drag that goes on from there. */
  private scrub(event: MouseEvent): Drag {
    const { left, width } = trackOf(event)?.getBoundingClientRect() ?? new DOMRect();
    const drag: Drag = (_, right) =>
      this.pick(this.axis?.stopAt((event.clientX + right - left) / width));
    drag(0, 0);
    return drag;
  }
}

function trackOf({ target }: Event): Element | null {
  return (target as Element).closest(".wb-monitor-track");
}
