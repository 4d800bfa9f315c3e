/** A stand-alone page saves all of a tensor's elements, and answers the view from those. */

import { MAP_HEIGHT, MAP_WIDTH } from "../common/constants";
import type { NoArgs, Offline, Saved } from "../common/source";
import { itemSize } from "./data/elements";
import { length, type Region, volume } from "./data/region";
import { extremes, find, histogram } from "./data/scan";
import { type Slice, wholeSlice } from "./data/slice";
import { Tile } from "./data/tile";
import type { TensorMethods, TileLayout } from "./snapshot";

/** About how many elements of a large image are drawn. */
const IMAGE_CELLS = 1_500_000;

export function tensorOffline(saved: Saved<TensorMethods>): Offline<TensorMethods> {
  /** `subject` has a request's other arguments, which say what tensor is meant. */
  async function elements(subject: NoArgs) {
    const { result, buffers } = await saved.reply("elements", subject);
    const data = buffers[0] as DataView;
    return { all: Tile.over(result, result.dtype, data), data, size: itemSize(result.dtype) };
  }

  async function cells(
    subject: NoArgs,
    layout: TileLayout,
    centre: number | null,
    slice?: Slice | null,
  ) {
    const { all, data, size } = await elements(subject);
    const positions = extremes(all, slice ?? wholeSlice(all.counts), layout, centre);
    const made = new DataView(new ArrayBuffer(positions.length * size));
    for (const [cell, position] of positions.entries()) {
      for (let byte = 0; byte < size; byte++) {
        made.setUint8(cell * size + byte, data.getUint8(position * size + byte));
      }
    }
    return [made];
  }

  return {
    async find({ target, after = null, ...subject }) {
      const { all } = await elements(subject);
      return { result: { index: find(all, target, after) }, buffers: [] };
    },
    async histogram({ edges, slices, ...subject }) {
      const { all } = await elements(subject);
      const counts = histogram(all, slices ?? wholeSlice(all.counts), edges);
      return { result: { counts }, buffers: [] };
    },
    async tile({ region, centre, step: given, slices, ...subject }) {
      const result = { region, step: given ?? planeSteps(region) };
      return { result, buffers: await cells(subject, result, centre, slices) };
    },
    async image({ region, axes: [, rows, columns], levels, is_finite, slices, ...subject }) {
      const side = Math.ceil(Math.sqrt(volume(region) / IMAGE_CELLS));
      const step = region.map((_, axis) => (axis === rows || axis === columns ? side : 1));
      const result = { region, step, nonfinite: {}, is_tile: true };
      return { result, buffers: await cells(subject, result, null, slices) };
    },
  };
}

/** One plane, in which every cell gets a pixel. */
function planeSteps(region: Region): number[] {
  const limits = [...region.slice(2).map(() => 1), MAP_HEIGHT, MAP_WIDTH];
  return region.map((span, axis) => Math.ceil(length(span) / (limits[axis] ?? 1)));
}
