import type { Rgba } from "../../common/colours";
import {
  LARGEST_CELL,
  MAP_HEIGHT,
  MAP_WIDTH,
  MAX_RINGS,
  NUMBERED_COLUMNS,
  NUMBERED_ROWS,
  THINNEST_MAP,
} from "../../common/constants";
import { element } from "../../common/dom";
import { elementText, level } from "../data/elements";
import { facetShrink } from "../data/store";
import { colourOf, fraction, imageRange } from "./colour";
import type { Encoding } from "./encoding";
import type { Grid } from "./grid";

/** For each channel, the level of each cell. An array for each cell would make zooming slow. */
type Planes = number[][];
type CellColour = (cell: number) => Rgba;

/** A grid of more characters across than this is set smaller, so that more of it is in sight. */
const WIDE_GRID = 100;

export function isNumbered({ frame, tile, rows, columns }: Grid): boolean {
  const few = rows <= NUMBERED_ROWS && columns <= NUMBERED_COLUMNS;
  // Many facets are for seeing side by side, which numbers would make them too large for.
  const maps = frame.extent("facets") * frame.replicas;
  const crowded = maps * rows * columns > NUMBERED_ROWS * NUMBERED_COLUMNS;
  return frame.mode === "map" && tile.exact && few && (frame.zoomed || !crowded);
}

/** Draws a map or an image on `surface`: a pixel per cell, under the numbers if they are few. */
export function paintCells(surface: HTMLElement, grid: Grid, encoding: Encoding): void {
  const { frame, rows, columns } = grid;
  const channels = Array.from({ length: frame.extent("channels") }, (_, i) => grid.values(i));
  const planes = channels.map((values) => values.map(level));
  const colour = (frame.mode === "image" ? imageColour : mapColour)(planes, encoding);
  surface.append(pixels(colour, rows, columns));

  if (isNumbered(grid)) {
    const texts = channels.flatMap((values) => values.map((v) => elementText(v, encoding.dtype)));
    writeNumbers(surface, texts, columns);
  } else {
    const [width, height] = size(grid);
    surface.append(...rings(planes, grid));
    // In a narrow output the map shrinks in proportion, but keeps a pixel for each cell.
    Object.assign(surface.style, {
      width: `${width}px`,
      aspectRatio: `${width} / ${height}`,
      minWidth: `${columns}px`,
      minHeight: `${Math.max(rows, Math.min(height, LARGEST_CELL))}px`,
    });
  }
}

/** Their decimal points line up, as far as they can without making the grid wide. */
function writeNumbers(surface: HTMLElement, texts: string[], columns: number): void {
  const tail = (text: string) => text.replace(/^-?\d*/, "").length;
  const most = (measure: (text: string) => number) => Math.max(...texts.map(measure));
  const fits = (width: number) => columns * (width + 2) <= WIDE_GRID;
  const whole = most((text) => text.length - tail(text));
  const aligned = whole + most(tail);
  const width = fits(aligned) ? aligned : most((text) => text.length);
  for (const text of texts) {
    const number = element("span", "wb-number", text);
    number.style.marginRight = `${Math.max(width - whole - tail(text), 0)}ch`;
    surface.append(number);
  }
  surface.style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
  surface.classList.toggle("wb-wide", !fits(width));
  surface.style.width = `${columns * (width + (fits(width) ? 2 : 1))}ch`;
}

function mapColour([levels = []]: Planes, { palette }: Encoding): CellColour {
  return (cell) => colourOf(levels[cell] ?? 0, palette);
}

function imageColour(planes: Planes, { domain, dtype, palette }: Encoding): CellColour {
  const range = imageRange(domain, dtype);
  return (cell) => {
    const levels = planes.map((plane) => plane[cell] ?? 0);
    const nonfinite = levels.find((value) => !Number.isFinite(value));
    if (nonfinite !== undefined) return colourOf(nonfinite, palette);
    const bytes = levels.map((value) => Math.round(255 * fraction(value, ...range)));
    const [red = 0, green = red, blue = red, alpha = 255] = bytes;
    return [red, green, blue, alpha];
  };
}

function pixels(colourAt: CellColour, rows: number, columns: number): HTMLCanvasElement {
  const image = new ImageData(columns, rows);
  const bytes = image.data;
  for (let cell = 0; cell < rows * columns; cell++) {
    const colour = colourAt(cell);
    for (let part = 0; part < 4; part++) bytes[4 * cell + part] = colour[part] ?? 0;
  }
  const canvas = element("canvas", "");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** Elements are square, unless that would make the map too thin or lose some of its cells. */
function size(grid: Grid): [width: number, height: number] {
  const { frame } = grid;
  const [rows, columns] = [frame.extent("rows"), frame.extent("columns")];
  const shrink = facetShrink(frame);
  const fit = Math.min(MAP_WIDTH / shrink / columns, MAP_HEIGHT / shrink / rows);
  const side = Math.min(Math.floor(fit) || fit, LARGEST_CELL);
  const extent = (elements: number, cells: number) => {
    const thinnest = Math.min(elements * LARGEST_CELL, THINNEST_MAP / shrink);
    return Math.round(Math.max(elements * side, thinnest, cells));
  };
  return [extent(columns, grid.columns), extent(rows, grid.rows)];
}

/** Circles non-finite cells, which may be a pixel wide. Crowds are plain without help. */
function rings(planes: Planes, { rows, columns }: Grid): HTMLElement[] {
  const nonfinite = new Set<number>();
  for (const levels of planes) {
    for (let cell = 0; cell < levels.length && nonfinite.size <= MAX_RINGS; cell++) {
      if (!Number.isFinite(levels[cell])) nonfinite.add(cell);
    }
  }
  if (nonfinite.size > MAX_RINGS) return [];
  return [...nonfinite].map((cell) => {
    const ring = element("span", "wb-ring");
    ring.style.left = `${(100 * ((cell % columns) + 0.5)) / columns}%`;
    ring.style.top = `${(100 * (Math.floor(cell / columns) + 0.5)) / rows}%`;
    return ring;
  });
}
