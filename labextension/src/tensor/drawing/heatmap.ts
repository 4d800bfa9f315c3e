import { css, type Rgba } from "../../common/colours";
import { LARGEST_CELL, MAX_RINGS, NUMBERED_COLUMNS, NUMBERED_ROWS } from "../../common/constants";
import { element } from "../../common/dom";
import { elementText, level } from "../data/elements";
import { Raster } from "../data/raster";
import { colourOf, fraction } from "./colour";
import type { Encoding } from "./encoding";
import type { Grid } from "./grid";
import type { Look } from "./sheet";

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
  const isPlain = frame.mode === "map" && !frame.overlaid;
  return isPlain && tile.exact && few && (frame.zoomed || !crowded);
}

/** Draws a map or an image on `surface`: a pixel per cell, under the numbers if they are few. */
export function paintCells(surface: HTMLElement, look: Look, encoding: Encoding): void {
  const { grid, size, fills } = look;
  const { frame, tile, rows, columns } = grid;
  const [width, height] = size;
  const [canvas, nonfinite] =
    tile instanceof Raster ? fromRaster(tile, grid, encoding) : fromCells(grid, encoding);
  surface.append(canvas);
  if (frame.overlaid) canvas.style.opacity = String(frame.opacity);

  if (isNumbered(grid)) {
    const texts = grid.values().map((value) => elementText(value, encoding.dtype));
    writeNumbers(surface, texts, columns);
    if (fills) {
      surface.style.width = `max(${surface.style.width}, ${width}px)`;
      surface.style.minHeight = `${height}px`;
    }
    return;
  }
  surface.append(...rings(nonfinite, grid));
  surface.style.width = `${width}px`;
  surface.style.aspectRatio = `${width} / ${height}`;
  if (frame.mode === "image") {
    // Dropping pixels would make a photograph grainy.
    if (width < 2 * columns) canvas.style.imageRendering = "auto";
  } else {
    // In a narrow output the map shrinks in proportion, but keeps a pixel for each cell.
    surface.style.minWidth = `${columns}px`;
    surface.style.minHeight = `${Math.max(rows, Math.min(height, LARGEST_CELL))}px`;
  }
}

function fromCells(grid: Grid, encoding: Encoding): [HTMLCanvasElement, nonfinite: number[]] {
  const { frame, rows, columns } = grid;
  const planes = Array.from({ length: frame.extent("channels") }, (_, i) =>
    grid.values(i).map(level),
  );
  const colourAt = (frame.mode === "image" ? imageColour : mapColour)(planes, encoding);
  const image = new ImageData(columns, rows);
  const bytes = image.data;
  for (let cell = 0; cell < rows * columns; cell++) {
    const colour = colourAt(cell);
    for (let part = 0; part < 4; part++) bytes[4 * cell + part] = colour[part] ?? 0;
  }
  const nonfinite = new Set<number>();
  for (const levels of planes) {
    for (let cell = 0; cell < levels.length && nonfinite.size <= MAX_RINGS; cell++) {
      if (!Number.isFinite(levels[cell])) nonfinite.add(cell);
    }
  }
  const canvas = canvasFor(grid);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return [canvas, [...nonfinite]];
}

function fromRaster(
  raster: Raster,
  grid: Grid,
  { palette }: Encoding,
): [HTMLCanvasElement, number[]] {
  const { rows, columns, facet } = grid;
  const canvas = canvasFor(grid);
  const context = canvas.getContext("2d");
  if (!context) return [canvas, []];
  context.drawImage(raster.bitmap, 0, -facet * rows);
  const nonfinite = raster.nonfinite.flatMap(([value, pixels]) => {
    const own = pixels.map((pixel) => pixel - facet * rows * columns);
    const cells = own.filter((cell) => cell >= 0 && cell < rows * columns);
    // Compression has blurred them.
    context.fillStyle = css(colourOf(value, palette));
    for (const cell of cells) context.fillRect(cell % columns, Math.floor(cell / columns), 1, 1);
    return cells;
  });
  return [canvas, nonfinite];
}

function canvasFor({ rows, columns }: Grid): HTMLCanvasElement {
  return Object.assign(element("canvas", ""), { width: columns, height: rows });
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

function imageColour(planes: Planes, { pixels, palette }: Encoding): CellColour {
  const ranges = planes.map((_, i) => {
    const [black = 0, white = 1] = [pixels.black, pixels.white].map((x) => x[i] ?? x[0]);
    return { black, white };
  });
  return (cell) => {
    const colour: Rgba = [0, 0, 0, 255];
    for (const [i, { black, white }] of ranges.entries()) {
      const value = planes[i]?.[cell] ?? 0;
      if (!Number.isFinite(value)) return colourOf(value, palette);
      colour[i] = Math.round(255 * fraction(value, black, white));
    }
    return planes.length === 1 ? [colour[0], colour[0], colour[0], 255] : colour;
  };
}

/** Circles non-finite cells, which may be a pixel wide. Crowds are plain without help. */
function rings(nonfinite: number[], { rows, columns }: Grid): HTMLElement[] {
  if (nonfinite.length > MAX_RINGS) return [];
  return nonfinite.map((cell) => {
    const ring = element("span", "wb-ring");
    ring.style.left = `${(100 * ((cell % columns) + 0.5)) / columns}%`;
    ring.style.top = `${(100 * (Math.floor(cell / columns) + 0.5)) / rows}%`;
    return ring;
  });
}
