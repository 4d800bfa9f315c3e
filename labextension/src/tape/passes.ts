import { button, element, hbox, muted } from "../common/dom";
import { formatCount } from "../common/format";
import { TITLES } from "./labels";
import type { Mode, PassOutline } from "./snapshot";

/** The choice among a recording's passes: by mode, and by number if a mode has several. */
export class PassChooser {
  readonly node = hbox("wb-results");
  private readonly tabs = new Map<Mode, HTMLElement>();
  private readonly number = element("input", "wb-field wb-tape-pass");
  private readonly count = muted("");
  private readonly numbering = element("span", "wb-key", this.number, this.count);

  /** `latest` has a pass of each mode. `onChoose` gets that one and the index that is wanted. */
  constructor(latest: PassOutline[], onChoose: (like: PassOutline, index: number) => void) {
    for (const pass of latest) {
      const { mode, index = 0, count = 1 } = pass;
      const tab = button("wb-choice wb-tape-tab", () => onChoose(pass, index), TITLES[mode]);
      this.tabs.set(mode, tab);
      this.node.append(latest.length > 1 ? tab : TITLES[mode]);
      if (count === 1) continue;
      Object.assign(this.number, { type: "number", min: 1, max: count, required: true });
      this.number.ariaLabel = TITLES[mode];
      this.number.addEventListener("change", () => {
        if (this.number.reportValidity()) onChoose(pass, this.number.valueAsNumber - 1);
      });
      this.node.append(this.numbering);
    }
    this.node.hidden = this.node.childNodes.length < 2;
  }

  show({ mode, index = 0, count = 1 }: PassOutline): void {
    for (const [own, tab] of this.tabs) tab.ariaPressed = String(own === mode);
    this.numbering.hidden = count === 1;
    this.number.value = String(index + 1);
    this.count.textContent = `of ${formatCount(count)}`;
  }
}
