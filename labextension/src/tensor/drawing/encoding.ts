import { level } from "../data/elements";
import { Tile } from "../data/tile";
import type { Frame } from "../frame";
import type { Dtype, PixelRange, TensorSnapshot } from "../snapshot";
import { type Domain, imageRange, naturalScale, type Palette, paletteOf } from "./colour";

/** How a tensor's elements become marks. */
export interface Encoding {
  dtype: Dtype;
  domain: Domain;
  palette: Palette;
  pixels: PixelRange;
}

/** A difference has signs of its own, so it takes only a log scale from the frame. */
export function encodingOf(
  snapshot: TensorSnapshot,
  domain: Domain,
  frame: Frame,
  isDifference: boolean,
): Encoding {
  const { dtype, facet_scale: faceted, pixel_range: own } = snapshot;
  const kind = isDifference && frame.scale !== "log" ? naturalScale(domain) : frame.scale;
  const scale = faceted && frame.axis("facets") >= 0 ? faceted : domain.scale;
  // Levels that are for each channel serve only while those are the channels on screen.
  const colours = frame.slice[frame.axis("channels")];
  const isRgb = own?.axis === frame.axis("channels") && colours?.size === 3 && colours.stride === 1;
  const [black, white] = imageRange(domain, dtype);
  const pixels =
    own && (own.axis === undefined || isRgb) ? own : { black: [black], white: [white] };
  return { dtype, domain, palette: paletteOf(kind, { ...domain, scale }), pixels };
}

/** Of tensors that share a scale. */
export function domainOf(first: TensorSnapshot, ...others: TensorSnapshot[]): Domain {
  const all = [first, ...others];
  const ends = all.flatMap(endsOf);
  const [min, max] = ends.length > 0 ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
  // The kernel gives it where it may have made the overview coarser since.
  const least = Math.min(...all.map((each) => each.least ?? leastMagnitude(each)));
  return { min, max, least, scale: first.scale };
}

function endsOf({ summary }: TensorSnapshot): number[] {
  return [summary.min, summary.max].filter((end) => end !== null);
}

function leastMagnitude(snapshot: TensorSnapshot): number {
  const { tile, dtype } = snapshot;
  const ends = endsOf(snapshot);
  const cells = tile ? Tile.decode(tile, dtype).values() : [];
  const magnitudes = [...ends, ...cells].map((value) => Math.abs(level(value)));
  const least = magnitudes.reduce((a, b) => (b > 0 && b < a ? b : a), Infinity);
  // An overview holds only extremes, which say little of how small the other elements get.
  const [min = 0, max = 0] = ends;
  const overview = tile?.step.some((step) => step > 1);
  return overview && min <= 0 && max >= 0 && /float|complex/.test(dtype) ? least / 1000 : least;
}
