import { DEFAULT_OPACITY, FADING } from "../../common/constants";
import { element } from "../../common/dom";
import { length } from "../data/region";
import { along } from "../data/slice";
import type { Frame } from "../frame";
import type { Meaning } from "../meaning";
import type { Backdrop } from "../snapshot";
import type { Grid } from "./grid";
import type { Size } from "./layout";

/** The part of a picture that lies under the elements in sight, as shares of its sides. */
function crop(frame: Frame, { shape }: Meaning, role: "rows" | "columns") {
  const axis = frame.axis(role);
  const [range, span, size = 1] = [frame.slice[axis], frame.region[axis], shape[axis]];
  if (!range || !span) return { start: 0, extent: 1 };
  return { start: along(range, span[0]) / size, extent: length(span) / size };
}

/** Height over width. */
export function backdropAspect({ width, height }: Backdrop, frame: Frame, meaning: Meaning) {
  const [down, across] = [crop(frame, meaning, "rows"), crop(frame, meaning, "columns")];
  return (height * down.extent) / (width * across.extent);
}

/** The file of the picture that goes with a plane. */
function fileFor({ data, batch }: Backdrop, grid: Grid): string {
  const range = batch && grid.frame.slice[batch.axis];
  if (!range) return data;
  return batch.rest[along(range, grid.indexAt(0, 0)[batch.axis] ?? 0) - 1] ?? data;
}

export function backdrop(picture: Backdrop, grid: Grid, meaning: Meaning, [width]: Size) {
  const { frame } = grid;
  const [down, across] = [crop(frame, meaning, "rows"), crop(frame, meaning, "columns")];
  // The picture turns grey and pale, so that the colours which remain stand for values.
  const faded = Math.min(frame.opacity / DEFAULT_OPACITY, 1);
  const image = element("img", "");
  Object.assign(image, { alt: "", src: `data:image/webp;base64,${fileFor(picture, grid)}` });
  Object.assign(image.style, {
    left: `${(-100 * across.start) / across.extent}%`,
    top: `${(-100 * down.start) / down.extent}%`,
    width: `${100 / across.extent}%`,
    height: `${100 / down.extent}%`,
    imageRendering: picture.width * 2 < width ? "pixelated" : "auto",
    filter: `grayscale(${faded}) contrast(${1 - FADING * faded}) brightness(${1 + (FADING * faded) / 2})`,
  });
  return element("div", "wb-backdrop", image);
}
