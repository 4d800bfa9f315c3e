import { element, hbox, notice, vbox } from "../common/dom";
import { formatCount } from "../common/format";
import { latestOnly } from "../common/latest";
import type { Selection } from "../common/selection";
import { embedded, type Reply, reason, type Source, withArgs } from "../common/source";
import { DerivativeChart } from "./chart";
import { Player } from "./player";
import type { FoundStep, PassOutline, Step, StepReply, TapeMethods } from "./snapshot";
import { keysOf, stepView } from "./step";

/** Who made a move: the user with these controls, the view as it opened, or another view. */
type Origin = "user" | "opening" | "other";

export interface StepperOwner {
  source: Source<TapeMethods>;
  recording: string;
  advice: string | undefined;
  /** Called for each step that no other view asked for. `isOwn` if it was the user's choice. */
  onStep(step: Step, isOwn: boolean): void;
  /** Puts another pass on show, and gives its stepper. */
  turnTo(pass: PassOutline): Stepper;
}

const MIXED =
  "Several backward passes went through these ops, as for a Jacobian or a second derivative. " +
  "Each value has only its latest gradient, so a step may mix them.";

const NEEDS_KERNEL = "Checking this step takes your own code, which only a kernel can run.";

/** One pass: its chart, its controls, and the step on show. */
export class Stepper {
  readonly controls: HTMLElement;
  readonly details: HTMLElement;
  private readonly player: Player;
  private readonly chart: DerivativeChart;
  private readonly checkbox = element("input", "");
  private readonly stage = element("div", "wb-tape-stage");
  private readonly failure = notice();
  private readonly fetchLatest = latestOnly((job: () => Promise<void>) => job());
  /** Counts the moves, so that a late answer to an earlier one is dropped. */
  private moves = 0;

  constructor(
    readonly pass: PassOutline,
    private readonly owner: StepperOwner,
  ) {
    this.player = new Player(pass.length, (number) => this.show(number, "user"));
    this.chart = new DerivativeChart(pass, (number) => this.player.go(number));
    this.checkbox.type = "checkbox";
    this.checkbox.addEventListener("change", () => this.show(this.player.position, "other"));
    const { buttons, counter, slider } = this.player;
    const option = element("label", "wb-key", this.checkbox, "Check with finite differences");
    this.controls = vbox(
      "",
      notice(pass.mixed ? MIXED : ""),
      this.chart.node,
      hbox("wb-tape-controls", buttons, slider, counter, option),
    );
    this.details = vbox("", this.failure, this.stage);
  }

  /** Takes over the view, at the step where it was left. */
  open(origin: Origin): void {
    void this.show(this.player.position, origin);
  }

  close(): void {
    this.player.stop();
    this.moves++;
  }

  /** Goes to the step of what was picked elsewhere. */
  async follow({ node = null, value = null }: Selection): Promise<void> {
    await this.leaveFor(this.find(node, value), ({ number, pass }) => {
      if (number === null) throw new Error("No derivative went through what you picked.");
      const stepper = pass ? this.owner.turnTo(pass) : this;
      stepper.player.place(number);
      void stepper.show(number, "other");
    });
  }

  /** Gives way to another pass of the same mode as `like`. */
  async turn(like: PassOutline, wanted: number): Promise<void> {
    const asked = this.sourceOf(like)("pass", { wanted });
    await this.leaveFor(asked, ({ result }) => this.owner.turnTo(result.pass).open("user"));
  }

  /** Acts on an answer unless there has been another move meanwhile. */
  private async leaveFor<Answer>(asked: Promise<Answer>, act: (answer: Answer) => void) {
    this.close();
    const move = this.moves;
    try {
      const answer = await asked;
      if (move === this.moves) act(answer);
    } catch (error) {
      if (move === this.moves) this.failure.textContent = reason(error);
    }
  }

  /** As the kernel would, but undefined if it alone can tell. */
  private findSaved(node: number | null, value: number | null): number | undefined {
    const { steps, length, mode, count = 1 } = this.pass;
    const own = steps.find((step) => step.node === node);
    if (own || steps.length < length || count > 1) return own?.number;
    const user =
      mode === "reverse"
        ? steps.findLast(({ outgoing }) => outgoing.some((x) => x.quantity.value === value))
        : steps.find(({ incoming }) => incoming.some((x) => x.value === value));
    return user?.number;
  }

  private async find(node: number | null, value: number | null): Promise<FoundStep> {
    const number = this.findSaved(node, value);
    if (number !== undefined) return { number };
    try {
      return (await this.sourceOf(this.pass)("find", { node, value })).result;
    } catch (error) {
      throw new Error(`${reason(error)} ${this.whatIsSaved()}`);
    }
  }

  /** Shows a saved step at once, then asks for what it lacks. Tells whether there is a step. */
  private async show(number: number, origin: Origin): Promise<boolean> {
    const move = ++this.moves;
    const saved = this.pass.steps[number];
    this.failure.textContent = "";
    if (saved) this.draw({ step: saved, contents: this.pass.contents }, origin);
    if (saved && !this.hasOverviews(saved) && !this.awaitsCheck(saved)) return true;

    let step = saved;
    const ask = this.sourceOf(this.pass);
    const take = ({ result }: Reply<StepReply>) => {
      if (move === this.moves) this.draw(result, step ? "other" : origin);
      step = result.step;
    };
    this.stage.ariaBusy = String(!saved);
    await this.fetchLatest(async () => {
      try {
        if (!step || !this.awaitsCheck(step))
          take(await ask("step", { number, checked: this.checkbox.checked }));
        if (step && this.awaitsCheck(step) && move === this.moves)
          take(await ask("check", { number }));
      } catch (error) {
        if (move === this.moves) this.fail(error, step);
      }
    });
    return this.stage.hasChildNodes();
  }

  /** Only a request for a check runs the user's own code. */
  private awaitsCheck(step: Step): boolean {
    return this.checkbox.checked && step.needs_user_code === true;
  }

  private hasOverviews(step: Step): boolean {
    return keysOf(step).some((key) => {
      const content = this.pass.contents[key];
      return typeof content === "object" && content?.tile?.step.some((size) => size > 1);
    });
  }

  private draw({ step, contents }: StepReply, origin: Origin): void {
    const hadFocus = this.stage.contains(document.activeElement);
    this.chart.point(step.depth ?? step.number);
    this.stage.ariaBusy = "false";
    this.stage.replaceChildren(
      stepView({
        step,
        contents,
        mode: this.pass.mode,
        recording: this.owner.recording,
        advice: this.owner.advice,
        checked: this.checkbox.checked,
        sourceOf: (key) => embedded(this.sourceOf(this.pass), "tensor", { key }),
        go: (number) => this.player.go(number),
      }),
    );
    if (hadFocus) this.player.slider.focus({ preventScroll: true });
    if (origin !== "other") this.owner.onStep(step, origin === "user");
  }

  private fail(error: unknown, shown: Step | undefined): void {
    const lack = shown && this.awaitsCheck(shown) ? NEEDS_KERNEL : "These are the saved previews.";
    const rest = shown ? lack : this.whatIsSaved();
    this.failure.textContent = `${reason(error)} ${rest}`;
    this.stage.ariaBusy = "false";
    if (!shown) this.stage.replaceChildren();
  }

  private whatIsSaved(): string {
    const { steps, length } = this.pass;
    if (steps.length === length) return "";
    return steps.length > 0
      ? `The output holds the steps up to ${formatCount(steps.length)}.`
      : "The output holds no steps.";
  }

  private sourceOf({ mode, stamp, index }: PassOutline) {
    return withArgs(this.owner.source, { mode, stamp, index });
  }
}
