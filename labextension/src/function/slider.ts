import { button, element } from "../common/dom";
import { formatCount, plural } from "../common/format";
import { slider } from "../ui/toolbar";
import type { Stage } from "./snapshot";

/** A stop for each stage, with the ops that are left by then. */
export class PassSlider {
  private readonly range: HTMLInputElement;
  private readonly stops: HTMLElement[];
  readonly node = element("div", "wb-passes");

  constructor(
    private readonly stages: Stage[],
    onMove: (number: number) => void,
  ) {
    const go = (number: number) => {
      this.place(number);
      onMove(number);
    };
    this.range = slider("Pass", stages.length - 1, go);
    this.stops = stages.map((stage, number) => {
      const name = element("span", "wb-code wb-pass-name", stage.name);
      const ops = count(stage, stages[number - 1]);
      const stop = button("wb-lines wb-pass", () => go(number), name, ops);
      stop.tabIndex = -1; // The keyboard has the slider.
      return stop;
    });
    this.node.style.setProperty("--wb-stops", String(stages.length));
    this.node.append(this.range, ...this.stops);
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
