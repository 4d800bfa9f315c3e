import { element } from "../common/dom";
import { colourOf, fraction, imageRange, type Rgba } from "./colour";
import { briefText, level } from "./elements";
import { NUMBERS } from "./frame";
import type { Look } from "./look";
import { facetShrink, PIXELS } from "./store";
import type { Viewport } from "./viewport";

const LARGEST_CELL = 20;
const THINNEST = 96;
const MOST_RINGS = 48;

export function isNumbered({ frame, tile, rows, columns }: Viewport): boolean {
  const few = rows <= NUMBERS.rows && columns <= NUMBERS.columns;
  // Many facets are for seeing side by side, which numbers would make them too large for.
  const crowded = frame.extent("facets") * rows * columns > NUMBERS.rows * NUMBERS.columns;
  return frame.mode === "map" && tile.exact && few && (frame.zoomed || !crowded);
}

/** Draws a map or an image on `surface`: a pixel per cell, under the numbers if they are few. */
export function paintCells(surface: HTMLElement, viewport: Viewport, look: Look): void {
  const { frame, rows, columns } = viewport;
  const channels = Array.from({ length: frame.extent("channels") }, (_, i) => viewport.values(i));
  const cells = Array.from({ length: rows * columns }, (_, cell) =>
    channels.map((values) => level(values[cell] ?? 0)),
  );
  const colour = frame.mode === "image" ? imageColour(look) : mapColour(look);
  surface.append(pixels(cells.map(colour), columns));

  if (isNumbered(viewport)) {
    const texts = channels.flatMap((values) => values.map((v) => briefText(v, look.dtype)));
    const widest = Math.max(...texts.map((text) => text.length));
    surface.append(...texts.map((text) => element("span", "wb-number", text)));
    surface.style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
    surface.style.width = `${columns * (widest + 2)}ch`;
  } else {
    const [width, height] = size(viewport);
    surface.append(...rings(cells, viewport));
    // In a narrow output the map shrinks in proportion, but keeps a pixel for each cell.
    Object.assign(surface.style, {
      width: `${width}px`,
      aspectRatio: `${width} / ${height}`,
      minWidth: `${columns}px`,
      minHeight: `${Math.max(rows, Math.min(height, LARGEST_CELL))}px`,
    });
  }
}

function mapColour({ palette }: Look): (levels: number[]) => Rgba {
  return ([value = 0]) => colourOf(value, palette);
}

function imageColour({ spread, dtype, palette }: Look): (levels: number[]) => Rgba {
  const range = imageRange(spread, dtype);
  return (levels) => {
    const stray = levels.find((value) => !Number.isFinite(value));
    if (stray !== undefined) return colourOf(stray, palette);
    const bytes = levels.map((value) => Math.round(255 * fraction(value, ...range)));
    const [red = 0, green = red, blue = red, alpha = 255] = bytes;
    return [red, green, blue, alpha];
  };
}

function pixels(colours: Rgba[], columns: number): HTMLCanvasElement {
  const image = new ImageData(columns, colours.length / columns);
  for (const [cell, colour] of colours.entries()) image.data.set(colour, 4 * cell);
  const canvas = element("canvas", "");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** Elements are square, unless that would make the map too thin or lose some of its cells. */
function size(viewport: Viewport): [width: number, height: number] {
  const { frame } = viewport;
  const [rows, columns] = [frame.extent("rows"), frame.extent("columns")];
  const shrink = facetShrink(frame);
  const fit = Math.min(PIXELS.width / shrink / columns, PIXELS.height / shrink / rows);
  const side = Math.min(Math.floor(fit) || fit, LARGEST_CELL);
  const extent = (elements: number, cells: number) => {
    const thinnest = Math.min(elements * LARGEST_CELL, THINNEST / shrink);
    return Math.round(Math.max(elements * side, thinnest, cells));
  };
  return [extent(columns, viewport.columns), extent(rows, viewport.rows)];
}

/** Circles stray non-finite cells, which may be a pixel wide. Crowds are plain without help. */
function rings(cells: number[][], { rows, columns }: Viewport): HTMLElement[] {
  const strays = cells.flatMap((levels, cell) => (levels.every(Number.isFinite) ? [] : [cell]));
  if (strays.length > MOST_RINGS) return [];
  return strays.map((cell) => {
    const ring = element("span", "wb-ring");
    ring.style.left = `${(100 * ((cell % columns) + 0.5)) / columns}%`;
    ring.style.top = `${(100 * (Math.floor(cell / columns) + 0.5)) / rows}%`;
    return ring;
  });
}
