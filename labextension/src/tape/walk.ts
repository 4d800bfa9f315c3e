import { element, notice } from "../common/dom";
import { formatCount } from "../common/format";
import { latestOnly } from "../common/latest";
import type { Selection } from "../common/selection";
import { reason, type Source } from "../common/source";
import { Chart } from "./chart";
import { Player } from "./player";
import type { Contents, Pass, Step } from "./snapshot";
import { keysOf, stepView } from "./step";

interface Shown {
  step: Step;
  contents: Contents;
}

/** One pass: its chart, its controls, and the step on show. */
export class Walk {
  readonly controls: HTMLElement;
  readonly details: HTMLElement;
  private readonly player: Player;
  private readonly chart: Chart;
  private readonly checkbox = element("input", "");
  private readonly stage = element("div", "wb-tape-stage");
  private readonly failure = notice();
  private readonly fetchLatest = latestOnly((job: () => Promise<void>) => job());
  /** Counts the moves, so that a late answer to an earlier one is dropped. */
  private moves = 0;

  /** `onStep` hears of each step that the user goes to with these controls. */
  constructor(
    private readonly pass: Pass,
    private readonly source: Source,
    private readonly onStep: (step: Step) => void,
  ) {
    this.player = new Player(pass.length, (number) => this.show(number, true));
    this.chart = new Chart(pass, (number) => this.player.go(number));
    this.checkbox.type = "checkbox";
    this.checkbox.addEventListener("change", () => this.show(this.player.position, false));
    const { buttons, counter, slider } = this.player;
    const { axis, plot, legend } = this.chart;
    const option = element("label", "wb-key", this.checkbox, "Check with finite differences");
    this.controls = element(
      "div",
      "wb-stack",
      element("div", "wb-tape-track", legend, axis, plot, slider),
      element("div", "wb-row wb-tape-controls", buttons, counter, option),
    );
    this.details = element("div", "wb-stack", this.failure, this.stage);
  }

  /** Takes over the view, at the step where it was left. */
  open(isOwn: boolean): void {
    void this.show(this.player.position, isOwn);
  }

  close(): void {
    this.player.stop();
    this.moves++;
  }

  /** Goes to the step of what was picked elsewhere. */
  async follow({ node = null, value = null }: Selection): Promise<void> {
    if (node === null && value === null) return;
    this.close();
    const move = this.moves;
    try {
      const number = this.findSaved(node, value) ?? (await this.find(node, value));
      if (move !== this.moves) return;
      if (number === null) {
        this.failure.textContent = "This pass did not go through what you picked.";
        return;
      }
      this.player.place(number);
      await this.show(number, false);
    } catch (error) {
      if (move === this.moves) this.failure.textContent = `${reason(error)} ${this.whatIsSaved()}`;
    }
  }

  /** As the kernel would, but undefined if it alone can tell. */
  private findSaved(node: number | null, value: number | null): number | undefined {
    const { steps, length, mode } = this.pass;
    const own = steps.find((step) => step.node === node);
    if (own || steps.length < length) return own?.number;
    const user =
      mode === "reverse"
        ? steps.findLast(({ outgoing }) => outgoing.some((x) => x.quantity.value === value))
        : steps.find(({ incoming }) => incoming.some((x) => x.value === value));
    return user?.number;
  }

  private async find(node: number | null, value: number | null): Promise<number | null> {
    return (await this.ask<{ number: number | null }>("find", { node, value })).result.number;
  }

  /** Shows a saved step at once, then asks for what it lacks. Tells whether there is a step. */
  private async show(number: number, isOwn: boolean): Promise<boolean> {
    const move = ++this.moves;
    const saved = this.pass.steps[number];
    this.chart.point(number);
    this.failure.textContent = "";
    if (saved) this.draw({ step: saved, contents: this.pass.contents }, isOwn);
    if (saved && !this.hasOverviews(saved)) return true;

    this.stage.ariaBusy = String(!saved);
    await this.fetchLatest(async () => {
      try {
        const checked = this.checkbox.checked;
        const { result } = await this.ask<Shown>("step", { number, checked });
        if (move === this.moves) this.draw(result, isOwn && !saved);
      } catch (error) {
        if (move === this.moves) this.fail(error, saved !== undefined);
      }
    });
    return this.stage.hasChildNodes();
  }

  private hasOverviews(step: Step): boolean {
    return keysOf({ ...step, results: [] }).some((key) => {
      const content = this.pass.contents[key];
      return typeof content === "object" && content?.tile?.step.some((size) => size > 1);
    });
  }

  private draw({ step, contents }: Shown, isOwn: boolean): void {
    const hadFocus = this.stage.contains(document.activeElement);
    this.stage.ariaBusy = "false";
    this.stage.replaceChildren(
      stepView(step, {
        mode: this.pass.mode,
        contents,
        checked: this.checkbox.checked,
        sourceOf: (key) => (method, args) => this.ask("tensor", { key, method, args }),
        go: (number) => this.player.go(number),
      }),
    );
    if (hadFocus) this.player.slider.focus({ preventScroll: true });
    if (isOwn) this.onStep(step);
  }

  private fail(error: unknown, isSaved: boolean): void {
    const rest = isSaved ? "These are the saved previews." : this.whatIsSaved();
    this.failure.textContent = `${reason(error)} ${rest}`;
    this.stage.ariaBusy = "false";
    if (!isSaved) this.stage.replaceChildren();
  }

  private whatIsSaved(): string {
    const { steps, length } = this.pass;
    if (steps.length === length) return "";
    return steps.length > 0
      ? `The output holds the steps up to ${formatCount(steps.length)}.`
      : "The output holds no steps.";
  }

  private ask<Result>(method: string, args: object) {
    const { mode, stamp } = this.pass;
    return this.source<Result>(method, { mode, stamp, ...args });
  }
}
