import { element, hbox, iconButton } from "../common/dom";
import { formatCount } from "../common/format";
import { pause } from "../common/pacing";
import { slider } from "../ui/toolbar";

const PAUSE_MILLISECONDS = 1200;

type Direction = -1 | 1;

/** The controls that move through a pass. `onMove` settles once the step is on show. */
export class Player {
  readonly slider: HTMLInputElement;
  readonly buttons = hbox("wb-tape-buttons");
  readonly counter = element("span", "wb-tape-counter");
  private readonly steppers = new Map<Direction, HTMLButtonElement>();
  private readonly players = new Map<Direction, HTMLButtonElement>();
  /** An object for each run, so that one which was stopped cannot take a later one for itself. */
  private run: { direction: Direction } | null = null;

  constructor(
    private readonly length: number,
    private readonly onMove: (number: number) => Promise<boolean>,
  ) {
    this.slider = slider("Step", length - 1, (number) => this.go(number));
    // A counter that grew would shrink the slider while it is dragged.
    this.counter.style.minWidth = `${7 + 2 * formatCount(length).length}ch`;
    this.buttons.append(
      this.playButton(-1, "Play in reverse"),
      this.stepButton(-1, "Previous step"),
      this.stepButton(1, "Next step"),
      this.playButton(1, "Play"),
    );
    this.place(0);
  }

  get position(): number {
    return this.slider.valueAsNumber;
  }

  /** Goes to a step as the user would, which stops any playing. */
  go(number: number): void {
    this.place(number);
    this.stop();
    void this.onMove(this.position);
  }

  /** Moves the controls, and tells nobody. */
  place(number: number): void {
    this.slider.valueAsNumber = number;
    const text = `Step ${formatCount(this.position + 1)} of ${formatCount(this.length)}`;
    this.counter.textContent = this.slider.ariaValueText = text;
    // A button that was really disabled would lose the focus.
    for (const [direction, control] of this.steppers) {
      control.ariaDisabled = String(!this.canMove(direction));
    }
  }

  stop(): void {
    this.setRun(null);
  }

  private setRun(run: { direction: Direction } | null): void {
    this.run = run;
    for (const [direction, control] of this.players) {
      control.ariaPressed = String(direction === run?.direction);
    }
  }

  private canMove(direction: Direction): boolean {
    return this.position !== (direction > 0 ? this.length - 1 : 0);
  }

  private async play(direction: Direction): Promise<void> {
    const run = { direction };
    this.setRun(run);
    const start = direction > 0 ? 0 : this.length - 1;
    this.place(this.canMove(direction) ? this.position + direction : start);
    while ((await this.onMove(this.position)) && this.canMove(direction)) {
      await pause(PAUSE_MILLISECONDS);
      if (this.run !== run || !this.slider.isConnected) break;
      this.place(this.position + direction);
    }
    if (this.run === run) this.stop();
  }

  private stepButton(direction: Direction, label: string): HTMLElement {
    const made = control("step", direction, label, () => this.go(this.position + direction));
    this.steppers.set(direction, made);
    return made;
  }

  private playButton(direction: Direction, label: string): HTMLElement {
    const toggle = () => (this.run?.direction === direction ? this.stop() : this.play(direction));
    const made = control("play", direction, label, toggle);
    made.ariaPressed = "false";
    this.players.set(direction, made);
    return made;
  }
}

function control(icon: string, direction: Direction, label: string, onClick: () => void) {
  const sign = element("span", `wb-tape-${icon}-icon`);
  const made = iconButton("wb-choice wb-tape-button", label, onClick, sign);
  made.classList.toggle("wb-tape-mirrored", direction < 0);
  return made;
}
