/** How large the plots of a frame are, and how many stand side by side. */

import {
  LARGEST_CELL,
  LINE_PLOT_HEIGHT,
  MAP_HEIGHT,
  MAP_WIDTH,
  THINNEST_MAP,
} from "../../common/constants";
import type { Room } from "../room";

export type Size = [width: number, height: number];

export const GAP = 8;
export const CAPTION_HEIGHT = 16;
/** The pixels that a label needs along its axis. */
export const LABEL_SPACING = 11;
const SHEET_HEIGHT = 440;
const LABELLED_HEIGHT = 900;
const TALLEST_FACET = 540;
const SMALLEST_FACET = 40;

export interface Content {
  facets: number;
  /** How many elements are in sight, and how many cells stand for them. */
  elements: Size;
  cells: Size;
  isLine: boolean;
  isLabelled: boolean;
  /** Whether it keeps its proportions even in a tab, as a picture must. */
  isRigid: boolean;
  /** Height over width, if a picture decides it. */
  aspect: number | null;
  /** What the ticks take, to the left and below. */
  margins: Size;
}

export interface Layout {
  across: number;
  size: Size;
}

export function arrange(content: Content, room: Room): Layout {
  const [left, below] = content.margins;
  const inner = { width: room.width - left - 6, height: room.height && room.height - below };
  return content.facets > 1 ? sheet(content, inner) : { across: 1, size: single(content, inner) };
}

function single(content: Content, room: Room): Size {
  if (room.height && !content.isRigid) return [room.width, room.height];
  if (content.isLine) return [MAP_WIDTH, LINE_PLOT_HEIGHT];
  const { aspect, isLabelled, elements } = content;
  let [width, height] = aspect ? [1, aspect] : natural(content);
  const within = (wide: number, high: number) => Math.min(wide / width, high / height);
  let factor = aspect ? within(MAP_WIDTH, MAP_HEIGHT) : 1;
  if (room.height) factor = within(room.width, room.height);
  else if (isLabelled) {
    const wanted = LABEL_SPACING * Math.max(elements[0] / width, elements[1] / height);
    factor = Math.max(factor, Math.min(wanted, within(room.width, LABELLED_HEIGHT)));
  }
  [width, height] = [width * factor, height * factor];
  return [Math.max(Math.round(width), 1), Math.max(Math.round(height), 1)];
}

/** Elements are square, unless that would make the map too thin or lose some of its cells. */
function natural({ elements: [columns, rows], cells }: Content): Size {
  const fit = Math.min(MAP_WIDTH / columns, MAP_HEIGHT / rows);
  const side = Math.min(Math.floor(fit) || fit, LARGEST_CELL);
  const extent = (elements: number, count: number) =>
    Math.round(Math.max(elements * side, Math.min(elements * LARGEST_CELL, THINNEST_MAP), count));
  return [extent(columns, cells[0]), extent(rows, cells[1])];
}

/** The largest facets that fill the width without making the sheet too tall. */
function sheet(content: Content, room: Room): Layout {
  const { facets, isLine, isLabelled, elements } = content;
  const shape = isLine ? 1 / 3 : (content.aspect ?? elements[1] / elements[0]);
  const aspect = Math.min(Math.max(shape, 1 / 4), 4);
  const widthAt = (across: number) => Math.floor((room.width + GAP) / across - GAP);
  const widthWithin = (across: number, height: number) =>
    Math.floor(((height + GAP) / Math.ceil(facets / across) - GAP - CAPTION_HEIGHT) / aspect);
  const fits = (across: number, height: number) => widthAt(across) <= widthWithin(across, height);
  const laid = (across: number, width: number): Layout => ({
    across,
    size: [Math.max(width, 1), Math.max(Math.round(width * aspect), 1)],
  });

  // Only those that spread the facets evenly over their lines, and leave each a size to see.
  const choices = Array.from({ length: facets }, (_, i) => i + 1).filter(
    (across) =>
      across === Math.ceil(facets / Math.ceil(facets / across)) &&
      (across === 1 || widthAt(across) >= Math.max(SMALLEST_FACET, content.cells[0])),
  );
  const most = choices.at(-1) ?? 1;
  const { height } = room;
  if (height) {
    const widthIn = (across: number) => Math.min(widthAt(across), widthWithin(across, height));
    const best = choices.reduce((a, b) => (widthIn(b) > widthIn(a) ? b : a));
    if (content.isRigid) return laid(best, Math.max(widthIn(best), SMALLEST_FACET));
    const high = Math.max(Math.floor(widthWithin(best, height) * aspect), SMALLEST_FACET);
    return { across: best, size: [widthAt(best), high] };
  }
  const first = choices.find((across) => fits(across, SHEET_HEIGHT)) ?? most;
  const needed = isLabelled ? LABEL_SPACING * Math.max(elements[0], elements[1] / aspect) : 0;
  const roomy = choices.findLast(
    (across) => across <= first && widthAt(across) >= needed && fits(across, LABELLED_HEIGHT),
  );
  const across = roomy ?? first;
  return laid(across, Math.min(widthAt(across), Math.floor(TALLEST_FACET / aspect)));
}
