import { button, element, hbox } from "../common/dom";
import { formatCount } from "../common/format";
import type { MonitorSnapshot } from "./snapshot";
import { rowsOf, type Tab, totalOf } from "./tabs";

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

  place(snapshot: MonitorSnapshot, isOpen: boolean, tab: Tab): void {
    const { page, frames } = snapshot;
    const [rows, total] = [rowsOf(snapshot, tab).length, totalOf(snapshot, tab)];
    [this.index, this.pages] = [page.index, Math.ceil(total / page.size)];
    const first = page.index * page.size;
    const last = first + (isOpen ? rows : Math.min(rows, FEW_LAYERS));
    const [from, to, all] = [first + 1, last, total].map(formatCount);
    this.label.textContent = `${tab === "layers" ? "Layers" : "Modules"} ${from}–${to} of ${all}`;
    this.toggle.textContent = isOpen ? "Show fewer" : "Show more";
    this.previous.ariaDisabled = String(this.index === 0);
    this.next.ariaDisabled = String(this.index === this.pages - 1);
    this.previous.hidden = this.next.hidden = !isOpen || this.pages === 1;
    this.node.hidden = total <= FEW_LAYERS || frames.length === 0;
  }

  private turn(direction: number): void {
    const page = this.index + direction;
    if (page >= 0 && page < this.pages) this.onTurn(page);
  }
}
