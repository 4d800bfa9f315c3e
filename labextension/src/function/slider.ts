import { button, element } from "../common/dom";
import { formatCount, plural } from "../common/format";
import type { Stage } from "./snapshot";

/** A stop for each stage, with the ops that are left by then. */
export class PassSlider {
  private readonly range = element("input", "wb-range");
  private readonly stops: HTMLElement[];
  readonly node = element("div", "wb-passes", this.range);

  constructor(
    private readonly stages: Stage[],
    onMove: (number: number) => void,
  ) {
    const go = (number: number) => {
      this.place(number);
      onMove(number);
    };
    Object.assign(this.range, { type: "range", min: 0, max: stages.length - 1, ariaLabel: "Pass" });
    this.range.addEventListener("input", () => go(this.range.valueAsNumber));
    this.stops = stages.map((stage, number) => {
      const name = element("span", "wb-pass-name", stage.name);
      const stop = button("wb-pass", () => go(number), name, count(stage, stages[number - 1]));
      stop.tabIndex = -1; // The keyboard has the slider.
      return stop;
    });
    this.node.style.setProperty("--wb-stops", String(stages.length));
    this.node.append(...this.stops);
    this.node.hidden = stages.length < 2;
  }

  /** Moves the controls, and tells nobody. */
  place(number: number): void {
    this.range.valueAsNumber = number;
    this.range.ariaValueText = this.stages[number]?.name ?? null;
    for (const [at, stop] of this.stops.entries()) stop.ariaPressed = String(at === number);
  }
}

function count({ ops }: Stage, before?: Stage): HTMLElement {
  const growth = ops - (before?.ops ?? ops);
  const change = `${growth < 0 ? "−" : "+"}${formatCount(Math.abs(growth))}`;
  return element(
    "span",
    "wb-pass-count",
    plural(ops, "op"),
    growth !== 0 && element("span", "wb-pass-change", change),
  );
}
