import { button, element, hbox } from "../common/dom";
import { formatCount } from "../common/format";
import type { MonitorSnapshot } from "./snapshot";

export const FEW_LAYERS = 8;

/** Opens the table beyond its first few rows, and then turns its pages. */
export class Pager {
  private readonly label = element("span", "wb-muted");
  private readonly toggle = button("wb-link", () => this.onToggle());
  private readonly previous = button("wb-link", () => this.turn(-1), "Previous");
  private readonly next = button("wb-link", () => this.turn(1), "Next");
  readonly node = hbox("wb-monitor-pager", this.label, this.toggle, this.previous, this.next);
  private index = 0;
  private pages = 1;

  constructor(
    private readonly onToggle: () => void,
    private readonly onTurn: (page: number) => void,
  ) {}

  place({ page, layers, frames }: MonitorSnapshot, isOpen: boolean): void {
    [this.index, this.pages] = [page.index, Math.ceil(page.total / page.size)];
    const first = page.index * page.size;
    const last = first + (isOpen ? layers.length : Math.min(layers.length, FEW_LAYERS));
    const [from, to, total] = [first + 1, last, page.total].map(formatCount);
    this.label.textContent = `Layers ${from}–${to} of ${total}`;
    this.toggle.textContent = isOpen ? "Show fewer" : "Show more";
    this.previous.ariaDisabled = String(this.index === 0);
    this.next.ariaDisabled = String(this.index === this.pages - 1);
    this.previous.hidden = this.next.hidden = !isOpen || this.pages === 1;
    this.node.hidden = page.total <= FEW_LAYERS || frames.length === 0;
  }

  private turn(direction: number): void {
    const page = this.index + direction;
    if (page >= 0 && page < this.pages) this.onTurn(page);
  }
}
