/** A stand-alone page saves all of a tensor's elements, and answers the view from those. */

import { MAP_HEIGHT, MAP_WIDTH } from "../common/constants";
import type { NoArgs, Offline, Saved } from "../common/source";
import { itemSize } from "./data/elements";
import { length, type Region } from "./data/region";
import { extremes, find, histogram } from "./data/scan";
import { wholeSlice } from "./data/slice";
import { Tile } from "./data/tile";
import type { TensorMethods } from "./snapshot";

export function tensorOffline(saved: Saved<TensorMethods>): Offline<TensorMethods> {
  /** `subject` has a request's other arguments, which say what tensor is meant. */
  async function elements(subject: NoArgs) {
    const { result, buffers } = await saved.reply("elements", subject);
    const data = buffers[0] as DataView;
    return { all: Tile.over(result, result.dtype, data), data, size: itemSize(result.dtype) };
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
      const step = given ?? planeSteps(region);
      const { all, data, size } = await elements(subject);
      const positions = extremes(all, slices ?? wholeSlice(all.counts), { region, step }, centre);
      const cells = new DataView(new ArrayBuffer(positions.length * size));
      for (const [cell, position] of positions.entries()) {
        for (let byte = 0; byte < size; byte++) {
          cells.setUint8(cell * size + byte, data.getUint8(position * size + byte));
        }
      }
      return { result: { region, step }, buffers: [cells] };
    },
  };
}

/** One plane, in which every cell gets a pixel. */
function planeSteps(region: Region): number[] {
  const limits = [...region.slice(2).map(() => 1), MAP_HEIGHT, MAP_WIDTH];
  return region.map((span, axis) => Math.ceil(length(span) / (limits[axis] ?? 1)));
}
