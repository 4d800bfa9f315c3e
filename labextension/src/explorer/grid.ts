import { element, muted } from "../common/dom";
import { indexAt } from "../tensor/data/region";
import { elementName, largest, level } from "./cells";
import type { Grid } from "./snapshot";

const MAX_NUMBERS = 200;
const MAX_NUMBERS_ACROSS = 12;

export interface Handlers {
  /** The pointer or the keyboard is at a cell, or has left. */
  point(cell: number | null): void;
  choose(cell: number): void;
}

/** A tensor's cells, plane by plane: numbers if they are few, and shades of grey if not. */
export class CellGrid {
  readonly node = element("div", "wb-op-table");
  readonly isDense: boolean;
  private readonly cells: HTMLElement[];
  private readonly across: number;
  private texts: readonly string[] = [];
  private cursor = 0;

  constructor(
    private readonly grid: Grid,
    label: string,
    private readonly handlers: Handlers,
  ) {
    this.across = grid.shown.at(-1) ?? 1;
    this.isDense = grid.cells.length > MAX_NUMBERS || this.across > MAX_NUMBERS_ACROSS;
    this.cells = grid.cells.map((_, cell) => this.cell(cell));
    this.node.classList.toggle("wb-op-dense", this.isDense);
    this.node.role = "group";
    this.node.ariaLabel = label;
    this.node.append(...this.planes());
    this.node.addEventListener("pointerleave", () => handlers.point(null));
    this.node.addEventListener("focusout", () => handlers.point(null));
    this.node.addEventListener("keydown", (event) => this.press(event));
  }

  write(texts: readonly string[]): void {
    this.texts = texts;
    const reach = largest(texts) || 1;
    this.cells.forEach((cell, i) => {
      const text = texts[i] ?? "";
      if (!this.isDense) cell.textContent = text;
      cell.classList.toggle("wb-op-zero", level(text) === 0);
      cell.classList.toggle("wb-op-odd", !Number.isFinite(level(text)));
      cell.style.setProperty("--wb-size", String(Math.abs(level(text)) / reach || 0));
    });
  }

  /** Makes room for texts to come, so that writing them moves nothing from under the pointer. */
  reserve(texts: readonly string[]): void {
    const longest = texts.reduce((most, text) => Math.max(most, text.length), 3);
    this.node.style.setProperty("--wb-digits", String(longest));
  }

  /** Colours cells by their weights, and dims the rest. Null puts them all back. */
  light(weights: ReadonlyMap<number, string> | null, reach: number): void {
    this.node.classList.toggle("wb-op-lighting", weights !== null);
    this.cells.forEach((cell, i) => {
      const text = weights?.get(i);
      delete cell.dataset.sign;
      if (text === undefined) return;
      const weight = level(text);
      cell.dataset.sign = !Number.isFinite(weight) ? "odd" : weight < 0 ? "minus" : "plus";
      cell.style.setProperty("--wb-weight", String(Math.min(Math.abs(weight) / reach, 1) || 0));
    });
  }

  mark(className: string, chosen: number | null): void {
    for (const [i, cell] of this.cells.entries()) cell.classList.toggle(className, i === chosen);
  }

  text(cell: number): string {
    return this.texts[cell] ?? "";
  }

  private cell(position: number): HTMLElement {
    const cell = element("span", "wb-op-cell");
    cell.tabIndex = position === 0 ? 0 : -1;
    cell.addEventListener("pointerenter", () => this.handlers.point(position));
    cell.addEventListener("click", () => this.handlers.choose(position));
    cell.addEventListener("focus", () => {
      this.cells[this.cursor]?.setAttribute("tabindex", "-1");
      this.cursor = position;
      cell.tabIndex = 0;
      this.handlers.point(position);
    });
    return cell;
  }

  private planes(): HTMLElement[] {
    const { shown } = this.grid;
    if (this.cells.length === 0) return [muted("no elements")];
    const area = this.across * (shown.at(-2) ?? 1);
    const count = this.cells.length / area;
    return Array.from({ length: count }, (_, i) => {
      const plane = element("div", "wb-op-plane", ...this.cells.slice(i * area, (i + 1) * area));
      plane.style.setProperty("--wb-across", String(this.across));
      const label = count > 1 && muted(elementName("", indexAt(i, shown.slice(0, -2))));
      return element("div", "", label, plane);
    });
  }

  private press(event: KeyboardEvent): void {
    const { across } = this;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) this.cells[this.cursor + step]?.focus();
    else if (event.key === "Enter" || event.key === " ") this.handlers.choose(this.cursor);
    else return;
    event.preventDefault();
  }
}
