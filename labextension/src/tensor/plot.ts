import { type Child, element, spoken } from "../common/dom";
import { type Drag, inSteps, onGestures, onKeys } from "../ui/gestures";
import { contains, type Index } from "./data/region";
import { backdrop } from "./drawing/backdrop";
import type { Encoding } from "./drawing/encoding";
import type { Grid } from "./drawing/grid";
import { isNumbered, paintCells } from "./drawing/heatmap";
import { paintLine } from "./drawing/line";
import type { Look } from "./drawing/sheet";
import { axisTicks, fitTicks } from "./drawing/ticks";
import type { Frame } from "./frame";
import type { Meaning } from "./meaning";

/** A click opens this many of an overview's cells along each axis, and no fewer elements. */
const ZOOM = { cells: 8, elements: 64 };

export interface PlotOwner {
  /** Changes what is on screen, starting from the frame that was last asked for. */
  update(change: (frame: Frame) => Frame): void;
  /** The user clicked an element, or pressed Enter on it. */
  pick(index: Index): void;
}

/** A map, an image or a line, with a cursor that the pointer or the arrow keys move. */
export class Plot {
  readonly node: HTMLElement;
  private readonly title = element("div", "wb-facet-title");
  private readonly surface = element("div", "wb-surface");
  private readonly scroller = element("div", "wb-scroller", this.surface);
  private readonly outline = element("span", "wb-cursor");
  private readonly picked = element("span", "wb-picked");
  private readonly tooltip = spoken(element("div", "wb-tooltip"));
  /** It stays on its element as the frame changes. */
  private cursor: Index | null = null;

  constructor(
    private grid: Grid,
    private readonly owner: PlotOwner,
    /** The tooltip's content for the element under the cursor. */
    private readonly describe: (index: Index, grid: Grid) => Child[],
  ) {
    const { surface } = this;
    this.picked.hidden = true;
    this.node = element("div", "wb-figure", this.title, this.scroller, this.tooltip);
    surface.addEventListener("pointerleave", () => this.moveCursor(null));
    surface.addEventListener("blur", () => this.moveCursor(null));
    // A view may be told where to point before it is on the page, and has any size.
    new ResizeObserver(() => this.keepInSight()).observe(this.scroller);
    onGestures(surface, {
      point: (event) => this.follow(event),
      click: (event) => {
        this.follow(event);
        this.activate(event.detail === 2);
      },
      drag: () => this.drag(),
      wheel: inSteps((factor) => this.magnify(factor)),
    });
    onKeys(surface, "Elements. The arrow keys read them, and plus and minus zoom.", {
      step: (down, right) => this.step(down, right),
      pan: (down, right) => this.page(down, right),
      zoom: (factor) => this.magnify(factor),
      fit: () => owner.update((frame) => frame.fitted()),
      activate: () => this.activate(false),
    });
  }

  show(look: Look, encoding: Encoding, meaning: Meaning): void {
    const { grid, caption, size } = look;
    const { surface } = this;
    const { frame } = grid;
    const carried = frame.slice === this.grid.frame.slice && this.cursor;
    this.grid = grid;
    this.title.textContent = this.title.title = caption;
    surface.removeAttribute("style");
    surface.replaceChildren(...axisTicks(grid, meaning, look, size));
    const { over } = meaning.presentation;
    if (over && frame.overlaid) surface.append(backdrop(over, grid, meaning, size));
    surface.classList.toggle("wb-numbered", isNumbered(grid));
    surface.classList.toggle("wb-zoomable", grid.coarse);
    (frame.mode === "line" ? paintLine : paintCells)(surface, look, encoding);
    fitTicks(surface);
    this.title.style.marginLeft = surface.style.getPropertyValue("--wb-gutter");
    surface.append(this.picked, this.outline);
    this.moveCursor(carried && contains(frame.region, carried) ? carried : null);
  }

  /** Puts the cursor on an element, and with `focus` makes it ready for the arrow keys. */
  pointAt(index: Index, focus: boolean): void {
    if (focus) this.surface.focus({ preventScroll: true });
    this.moveCursor(index);
    this.keepInSight();
  }

  mark(index: Index | null): void {
    this.picked.hidden = index === null || !contains(this.grid.frame.region, index);
    if (index) this.surround(this.picked, index);
  }

  /** Draws the cursor and its tooltip again. */
  refresh(): void {
    this.outline.hidden = this.tooltip.hidden = this.cursor === null;
    if (this.cursor === null) return;
    this.surround(this.outline, this.cursor);
    const content = this.describe(this.cursor, this.grid);
    this.tooltip.replaceChildren(element("span", "", ...content));

    // It is placed within the whole view, since a facet is narrower than a tooltip.
    const frame = (this.tooltip.offsetParent ?? this.node).getBoundingClientRect();
    const cell = this.outline.getBoundingClientRect();
    const centred = cell.left + cell.width / 2 - frame.left - this.tooltip.offsetWidth / 2;
    const left = Math.max(0, Math.min(centred, frame.width - this.tooltip.offsetWidth));
    this.tooltip.style.left = `${left}px`;
    this.tooltip.style.top = `${cell.top - frame.top}px`;
  }

  private surround(outline: HTMLElement, index: Index): void {
    const { rows, columns } = this.grid;
    const [row, column] = this.grid.cellOf(index);
    Object.assign(outline.style, {
      left: `${(100 * Math.floor(column)) / columns}%`,
      top: `${(100 * Math.floor(row)) / rows}%`,
      width: `${100 / columns}%`,
      height: `${100 / rows}%`,
    });
  }

  private follow({ clientX, clientY }: MouseEvent): void {
    const { left, top, width, height } = this.surface.getBoundingClientRect();
    const { rows, columns } = this.grid;
    const [down, right] = [Math.max(clientY - top, 0), Math.max(clientX - left, 0)];
    this.moveCursor(this.grid.indexAt((rows * down) / height, (columns * right) / width));
  }

  private drag(): Drag {
    const start = this.grid.frame;
    this.moveCursor(null);
    return (down, right) => {
      const rows = Math.round((-down / this.surface.offsetHeight) * start.extent("rows"));
      const columns = Math.round((-right / this.surface.offsetWidth) * start.extent("columns"));
      if (start.zoomed) this.owner.update(() => start.panned(rows, columns));
    };
  }

  private magnify(factor: number): void {
    const anchor = this.cursor ?? undefined;
    this.owner.update((frame) => frame.magnified(factor, anchor));
  }

  private page(down: number, right: number): void {
    this.owner.update((frame) =>
      frame.panned(
        down * Math.ceil(frame.extent("rows") / 2),
        right * Math.ceil(frame.extent("columns") / 2),
      ),
    );
  }

  /** Moves the cursor by one cell, or at an edge the frame. */
  private step(down: number, right: number): void {
    const { grid, cursor } = this;
    const [fromRow, fromColumn] = cursor ? grid.cellOf(cursor) : [-down, -right];
    const [row, column] = [fromRow + down, fromColumn + right];
    if (row >= 0 && row < grid.rows && column >= 0 && column < grid.columns) {
      this.pointAt(grid.indexAt(row, column), false);
    } else if (grid.frame.zoomed) {
      const [rows, columns] = [down * grid.step("rows"), right * grid.step("columns")];
      this.owner.update((frame) => frame.panned(rows, columns));
    }
  }

  private activate(twice: boolean): void {
    const { cursor, grid } = this;
    if (cursor === null) return;
    if (grid.coarse) {
      const block = Math.max(grid.step("rows"), grid.step("columns"));
      const side = Math.max(ZOOM.cells * block, ZOOM.elements);
      this.owner.update((frame) => frame.closeTo(cursor, side));
    } else if (twice) this.owner.update((frame) => frame.closeTo(cursor, 0));
    else if (grid.tile.step.every((block) => block === 1)) this.owner.pick(cursor);
  }

  /** Scrolls a grid that is wider than its output to the cursor or the pick. Never the page. */
  private keepInSight(): void {
    const outline = [this.outline, this.picked].find((each) => !each.hidden);
    if (!outline) return;
    const outer = this.scroller.getBoundingClientRect();
    const cell = outline.getBoundingClientRect();
    const [before, beyond] = [cell.left - outer.left - 8, cell.right - outer.right + 8];
    this.scroller.scrollLeft += Math.min(before, 0) + Math.max(beyond, 0);
    this.refresh();
  }

  private moveCursor(index: Index | null): void {
    this.cursor = index;
    this.refresh();
  }
}
