import { element } from "../../common/dom";
import { along } from "../data/slice";
import type { Meaning } from "../meaning";
import type { Grid } from "./grid";
import { isNumbered } from "./heatmap";
import { LABEL_SPACING, type Size } from "./layout";

type Side = "left" | "top" | "bottom";
type Direction = "rows" | "columns";

const MAX_LABEL_LENGTH = 16;
/** Of the ticks' font, in pixels. */
const CHARACTER_WIDTH = 6.1;

/** Which ticks a plot has. In a grid of facets, only those at its edges have any. */
export interface Ticking {
  /** Whether axes with no labels have their indices. */
  indexed: boolean;
  rows: boolean;
  columns: boolean;
}

/** A label outside a surface, a fraction of the way along one side. */
export function tick(side: Side, place: number, text: string, className = ""): HTMLElement {
  const made = element("span", `wb-tick wb-tick-${side} ${className}`, text);
  made.style.setProperty("--wb-place", `${100 * place}%`);
  return made;
}

/**
 * An axis has as many of its labels as there is room for. With none, it has the tensor's own
 * indices: of every row and column of numbers, or else of the two ends.
 */
export function axisTicks(grid: Grid, meaning: Meaning, ticking: Ticking, size: Size) {
  const numbered = isNumbered(grid);
  const ticks = (role: Direction, side: Side, pixels: number) => {
    const { axis, count, text } = inSight(grid, meaning, role);
    if (!ticking[role] || axis < 0) return [];
    const isLabelled = meaning.labelsOf(axis) !== null;
    if (!isLabelled && (!ticking.indexed || grid.frame.slice[axis]?.size === 1)) return [];
    if (!isLabelled && !numbered) return [tick(side, 0, text(0)), tick(side, 1, text(count - 1))];

    const every = numbered ? 1 : Math.ceil((LABEL_SPACING * count) / pixels);
    const places = Array.from({ length: Math.ceil(count / every) }, (_, i) => i * every);
    const widest = Math.max(...places.map((i) => text(i).length + 1)) * CHARACTER_WIDTH;
    const isBelow = role === "columns" && !numbered;
    const look = isBelow && widest > (pixels * every) / count ? "wb-upright" : "";
    return places.map((i) =>
      tick(isBelow ? "bottom" : side, (i + 0.5) / count, text(i), `wb-centred ${look}`),
    );
  };
  return [...ticks("rows", "left", size[1]), ...ticks("columns", "top", size[0])];
}

/** At most what the ticks take in pixels, to the left of a frame's plots and above or below. */
export function tickMargins(grid: Grid, meaning: Meaning, indexed: boolean): Size {
  const margin = (role: Direction) => {
    const { axis, count, text } = inSight(grid, meaning, role);
    if (meaning.labelsOf(axis) === null) {
      const digits = Math.max(text(0).length, text(count - 1).length) + 1;
      return indexed ? (role === "rows" ? digits * CHARACTER_WIDTH : 16) : 0;
    }
    let longest = 0;
    for (let i = 0; i < count; i++) longest = Math.max(longest, text(i).length);
    return (longest + 1) * CHARACTER_WIDTH;
  };
  return [margin("rows"), margin("columns")];
}

/** Makes room around a surface for the ticks on it. */
export function fitTicks(surface: HTMLElement): void {
  const widest = (selector: string) => {
    const ticks = [...surface.querySelectorAll(selector)];
    return Math.max(0, ...ticks.map((made) => made.textContent.length));
  };
  const [left, top] = [widest(".wb-tick-left"), widest(".wb-tick-top")];
  const [bottom, upright] = [widest(".wb-tick-bottom"), widest(".wb-upright")];
  const extent = (characters: number) => `${Math.ceil((characters + 1) * CHARACTER_WIDTH)}px`;
  surface.style.setProperty("--wb-gutter", left ? extent(left) : "0px");
  if (top) surface.style.marginTop = "16px";
  if (bottom) surface.style.marginBottom = upright ? extent(upright) : "16px";
  if (surface.classList.contains("wb-numbered")) {
    surface.style.minWidth = `${surface.querySelectorAll(".wb-tick-top").length * (top + 1)}ch`;
  }
}

function inSight({ frame }: Grid, meaning: Meaning, role: Direction) {
  const axis = frame.axis(role);
  const [range, span] = [frame.slice[axis], frame.region[axis]];
  const text = (i: number) => {
    const index = range && span ? along(range, span[0] + i) : 0;
    const label = meaning.label(axis, index) ?? String(index);
    if (label.length <= MAX_LABEL_LENGTH) return label;
    return `${[...label].slice(0, MAX_LABEL_LENGTH - 1).join("")}…`;
  };
  return { axis, count: frame.extent(role), text };
}
