import { bytesOf } from "../common/base64";
import { css, MINUS_INFINITY, NAN, PLUS_INFINITY, type Rgba } from "../common/colours";
import { FULL_CELL, INFINITE_CELL, NAN_CELL } from "../common/constants";
import { element, legendKey, swatch } from "../common/dom";
import { shade } from "./drawing/colour";

/** From workbench/_views/tensor/thumbnail.py. */
export type Thumbnail = [columns: number, cells: string];

const NONFINITE = new Map<number, [name: string, colour: Rgba]>([
  [NAN_CELL, ["NaN", NAN]],
  [INFINITE_CELL, ["inf", PLUS_INFINITY]],
  [-INFINITE_CELL, ["-inf", MINUS_INFINITY]],
]);

function codesOf([, cells]: Thumbnail): Int8Array {
  return new Int8Array(bytesOf(cells).buffer);
}

/** The colour of each cell, row by row. Magnitude is opacity, so they suit any theme. */
export function thumbnailColours(thumbnail: Thumbnail): Rgba[] {
  return [...codesOf(thumbnail)].map((code) => NONFINITE.get(code)?.[1] ?? shade(code / FULL_CELL));
}

/** A pixel for each cell, to be stretched by CSS. In an SVG, use its `toDataURL()`. */
export function thumbnailCanvas(thumbnail: Thumbnail): HTMLCanvasElement {
  const image = new ImageData(
    new Uint8ClampedArray(thumbnailColours(thumbnail).flat()),
    thumbnail[0],
  );
  const canvas = element("canvas", "wb-thumbnail");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.style.imageRendering = "pixelated";
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** The legend of some thumbnails: their scale, and whichever other colours they have. */
export function thumbnailKeys(thumbnails: Thumbnail[]): HTMLElement[] {
  if (thumbnails.length === 0) return [];
  const ramp = `linear-gradient(90deg, ${css(shade(-1))}, transparent, ${css(shade(1))})`;
  const present = new Set(thumbnails.flatMap((each) => [...codesOf(each)]));
  return [
    legendKey("negative", swatch("wb-swatch wb-ramp", ramp), "positive, each on its own scale"),
    ...[...NONFINITE]
      .filter(([code]) => present.has(code))
      .map(([, [name, colour]]) => legendKey(swatch("wb-swatch", css(colour)), name)),
  ];
}
