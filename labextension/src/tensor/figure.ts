import { type Child, element } from "../common/dom";
import { paint } from "./heatmap";
import { type Index, plane, zip } from "./region";
import type { Scale } from "./snapshot";
import type { Viewport } from "./viewport";

const ARROWS: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export interface FigureOwner {
  /** The tooltip's content for the element under the cursor. */
  describe(index: Index): Child[];
  /** The user clicked an element, or pressed Enter on it. */
  activate(index: Index): void;
}

/** A heat map with a cursor, moved by the pointer or the arrow keys, and its tooltip. */
export class Figure {
  readonly node: HTMLElement;
  private readonly surface = element("div", "wb-surface");
  private readonly outline = element("span", "wb-cursor");
  private readonly tooltip = element("div", "wb-tooltip");
  /** In cells from the top left, with fractions. */
  private cursor: [row: number, column: number] | null = null;

  constructor(
    private viewport: Viewport,
    private readonly scale: Scale,
    private readonly owner: FigureOwner,
  ) {
    const { surface } = this;
    this.node = element("div", "wb-figure", element("div", "wb-scroller", surface), this.tooltip);
    this.tooltip.role = "status";
    surface.tabIndex = 0;
    surface.role = "application";
    surface.ariaLabel = "Heat map. The arrow keys read its elements.";
    surface.addEventListener("pointermove", (event) => this.follow(event));
    surface.addEventListener("pointerleave", () => this.hideCursor());
    surface.addEventListener("blur", () => this.hideCursor());
    surface.addEventListener("keydown", (event) => this.press(event));
    surface.addEventListener("click", (event) => {
      this.follow(event);
      this.activate();
    });
    this.show(viewport);
  }

  show(viewport: Viewport): void {
    this.viewport = viewport;
    paint(this.surface, viewport, this.scale);
    this.surface.classList.toggle(
      "wb-zoomable",
      plane(viewport.tile.step).some((step) => step > 1),
    );
    this.surface.append(this.outline);
    this.hideCursor();
  }

  /** Puts the cursor on an element, ready for the arrow keys. */
  pointAt(index: Index): void {
    const { region, tile } = this.viewport;
    const cells = zip(index, zip(region, tile.step)).map(
      ([i, [[start], step]]) => (i - start) / step,
    );
    this.surface.focus({ preventScroll: true });
    this.moveCursor(...plane(cells));
  }

  /** Draws the cursor and asks the owner for the tooltip again. */
  refresh(): void {
    this.outline.hidden = this.tooltip.hidden = this.cursor === null;
    if (this.cursor === null) return;
    const { rows, columns } = this.viewport;
    const [row, column] = this.cursor;
    Object.assign(this.outline.style, {
      left: `${(100 * Math.floor(column)) / columns}%`,
      top: `${(100 * Math.floor(row)) / rows}%`,
      width: `${100 / columns}%`,
      height: `${100 / rows}%`,
    });
    const content = this.owner.describe(this.viewport.indexAt(row, column));
    this.tooltip.replaceChildren(element("span", "", ...content));

    const frame = this.node.getBoundingClientRect();
    const cell = this.outline.getBoundingClientRect();
    const centred = cell.left + cell.width / 2 - frame.left - this.tooltip.offsetWidth / 2;
    const left = Math.max(0, Math.min(centred, frame.width - this.tooltip.offsetWidth));
    this.tooltip.style.left = `${left}px`;
    this.tooltip.style.top = `${cell.top - frame.top}px`;
  }

  private follow({ clientX, clientY }: MouseEvent): void {
    const { left, top, width, height } = this.surface.getBoundingClientRect();
    const { rows, columns } = this.viewport;
    this.moveCursor((rows * (clientY - top)) / height, (columns * (clientX - left)) / width);
  }

  private press(event: KeyboardEvent): void {
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && this.cursor) this.moveCursor(this.cursor[0] + arrow[0], this.cursor[1] + arrow[1]);
    else if (arrow) this.moveCursor(0, 0);
    else if (event.key === "Enter") this.activate();
    else return;
    event.preventDefault();
    // A grid of numbers scrolls in a narrow output, and the tooltip has to follow.
    this.outline.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.refresh();
  }

  private activate(): void {
    if (this.cursor) this.owner.activate(this.viewport.indexAt(...this.cursor));
  }

  private moveCursor(row: number, column: number): void {
    const within = (at: number, cells: number) => (at >= cells ? cells - 1 : Math.max(at, 0));
    this.cursor = [within(row, this.viewport.rows), within(column, this.viewport.columns)];
    this.refresh();
  }

  private hideCursor(): void {
    this.cursor = null;
    this.refresh();
  }
}
