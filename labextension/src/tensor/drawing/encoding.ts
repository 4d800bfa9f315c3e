import { level } from "../data/elements";
import { Tile } from "../data/tile";
import type { Dtype, TensorSnapshot } from "../snapshot";
import type { Domain, Palette } from "./colour";

/** How a tensor's elements become marks. */
export interface Encoding {
  dtype: Dtype;
  domain: Domain;
  palette: Palette;
}

/** Of tensors that share a scale. */
export function domainOf(first: TensorSnapshot, ...others: TensorSnapshot[]): Domain {
  const all = [first, ...others];
  const ends = all.flatMap(({ summary }) => [summary.min, summary.max]).filter((x) => x !== null);
  const cells = all.flatMap(({ tile, dtype }) => (tile ? Tile.decode(tile, dtype).values() : []));
  const magnitudes = [...ends, ...cells].map((value) => Math.abs(level(value)));
  const least = magnitudes.reduce((a, b) => (b > 0 && b < a ? b : a), Infinity);
  // An overview holds only extremes, which say little of how small the other elements get.
  const overview = all.some(({ tile }) => tile?.step.some((step) => step > 1));
  const [min, max] = ends.length > 0 ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
  const unseen = overview && min <= 0 && max >= 0 && first.dtype.match(/float|complex/);
  return { min, max, least: unseen ? least / 1000 : least, scale: first.scale };
}
