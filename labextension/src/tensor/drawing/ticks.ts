import { element } from "../../common/dom";
import { along } from "../data/slice";
import type { Role } from "../frame";
import type { Grid } from "./grid";
import { isNumbered } from "./heatmap";

type Side = "left" | "top";

/** A label outside a surface, a fraction of the way along one side. */
export function tick(side: Side, place: number, text: string): HTMLElement {
  const made = element("span", `wb-tick wb-tick-${side}`, text);
  made.style.setProperty("--wb-place", `${100 * place}%`);
  return made;
}

/** The tensor's own indices: of every row and column of numbers, or else of the two ends. */
export function indexTicks(grid: Grid): HTMLElement[] {
  const { frame } = grid;
  const ticks = (side: Side, role: Role) => {
    const axis = frame.axis(role);
    const [range, span, count] = [frame.slice[axis], frame.region[axis], frame.extent(role)];
    if (!range || !span || range.size === 1) return [];
    const label = (i: number) => String(along(range, span[0] + i));
    if (!isNumbered(grid)) return [tick(side, 0, label(0)), tick(side, 1, label(count - 1))];
    return Array.from({ length: count }, (_, i) => tick(side, (i + 0.5) / count, label(i)));
  };
  return [...ticks("left", "rows"), ...ticks("top", "columns")];
}

/** Makes room around a surface for the ticks on it. */
export function fitTicks(surface: HTMLElement): void {
  const widest = (side: Side) => {
    const ticks = [...surface.querySelectorAll(`.wb-tick-${side}`)];
    return Math.max(0, ...ticks.map((made) => made.textContent.length));
  };
  const [left, top] = [widest("left"), widest("top")];
  surface.style.setProperty("--wb-gutter", left ? `${left + 1}ch` : "0px");
  if (top) surface.style.marginTop = "16px";
  if (surface.classList.contains("wb-numbered")) {
    surface.style.minWidth = `${surface.querySelectorAll(".wb-tick-top").length * (top + 1)}ch`;
  }
}
