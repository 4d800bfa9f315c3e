import { element } from "../common/dom";
import { colourOf } from "./colour";
import { briefText, level, type Scalar } from "./elements";
import { length, plane } from "./region";
import type { Scale } from "./snapshot";
import type { Viewport } from "./viewport";

const NUMBERS = { rows: 16, columns: 12 };
const PIXELS = { width: 640, height: 320, cell: 20, thinnest: 96 };
const MOST_RINGS = 48;

/** Draws a viewport on `surface`: a pixel per cell, under the numbers if they are few enough. */
export function paint(surface: HTMLElement, viewport: Viewport, scale: Scale): void {
  const { rows, columns, tile } = viewport;
  const values = viewport.values();
  const numbered = tile.exact && rows <= NUMBERS.rows && columns <= NUMBERS.columns;
  surface.classList.toggle("wb-numbered", numbered);
  surface.removeAttribute("style");
  surface.replaceChildren(pixels(values, columns, scale));

  if (numbered) {
    const texts = values.map((value) => briefText(value, tile.dtype));
    const widest = Math.max(...texts.map((text) => text.length));
    surface.append(...texts.map((text) => element("span", "wb-number", text)));
    surface.style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
    surface.style.width = `${columns * (widest + 2)}ch`;
  } else {
    const [width, height] = size(viewport);
    surface.append(...rings(values, viewport));
    surface.style.width = `${width}px`;
    // In a narrow output the map shrinks in proportion, but keeps a pixel for each row.
    surface.style.aspectRatio = `${width} / ${height}`;
    surface.style.minHeight = `${Math.max(rows, Math.min(height, PIXELS.cell))}px`;
  }
}

function pixels(values: Scalar[], columns: number, scale: Scale): HTMLCanvasElement {
  const image = new ImageData(columns, values.length / columns);
  values.forEach((value, cell) => {
    image.data.set(colourOf(level(value), scale), 4 * cell);
  });
  const canvas = element("canvas", "");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** Elements are square, unless that would make the map too thin or lose some of its cells. */
function size(viewport: Viewport): [width: number, height: number] {
  const [rows, columns] = plane(viewport.region.map(length));
  const fit = Math.min(PIXELS.width / columns, PIXELS.height / rows, PIXELS.cell);
  const side = fit >= 1 ? Math.floor(fit) : fit;
  const extent = (elements: number, cells: number) =>
    Math.round(Math.max(elements * side, Math.min(elements * PIXELS.cell, PIXELS.thinnest), cells));
  return [extent(columns, viewport.columns), extent(rows, viewport.rows)];
}

/** Circles stray non-finite cells, which may be a pixel wide. Crowds are plain without help. */
function rings(values: Scalar[], { rows, columns }: Viewport): HTMLElement[] {
  const cells = values.flatMap((value, cell) => (Number.isFinite(level(value)) ? [] : [cell]));
  if (cells.length > MOST_RINGS) return [];
  return cells.map((cell) => {
    const ring = element("span", "wb-ring");
    ring.style.left = `${(100 * ((cell % columns) + 0.5)) / columns}%`;
    ring.style.top = `${(100 * (Math.floor(cell / columns) + 0.5)) / rows}%`;
    return ring;
  });
}
