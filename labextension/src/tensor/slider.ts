import { element, muted } from "../common/dom";
import { length, only, type Span } from "./region";

const ALL = -1;

/** Picks one position along a leading axis or, left of the first, all of them at once. */
export class AxisSlider {
  readonly node: HTMLElement;
  private readonly input = element("input", "");
  private readonly label = element("span", "wb-code");

  constructor(
    axis: number,
    private readonly size: number,
    offerAll: boolean,
    onPick: (span: Span) => void,
  ) {
    Object.assign(this.input, { type: "range", min: offerAll ? ALL : 0, max: size - 1 });
    this.input.ariaLabel = `axis ${axis}`;
    this.input.addEventListener("input", () => {
      const position = this.input.valueAsNumber;
      onPick(position === ALL ? [0, size] : only(position));
    });
    this.node = element("label", "wb-slider", muted(`axis ${axis}`), this.input, this.label);
    this.node.hidden = size === 1;
    // A fixed width keeps the next slider still while this one is dragged.
    this.label.style.minWidth = `${String(size).length + 4}ch`;
  }

  show(span: Span): void {
    const all = length(span) > 1;
    this.input.valueAsNumber = all ? ALL : span[0];
    this.label.textContent = all ? `all ${this.size}` : String(span[0]);
  }
}
