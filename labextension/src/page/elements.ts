import type { Reply } from "../common/source";
import { type Dtype, itemSize } from "../tensor/data/elements";
import { type Index, length, type Region } from "../tensor/data/region";
import { extremes, find, histogram, type Target } from "../tensor/data/scan";
import { type Slice, wholeSlice } from "../tensor/data/slice";
import { PIXELS } from "../tensor/data/store";
import { Tile } from "../tensor/data/tile";
import type { TileLayout } from "../tensor/snapshot";

export type Saved = TileLayout & { dtype: Dtype };

interface Arguments {
  region: Region;
  centre: number;
  step?: number[];
  slices?: Slice;
  target: Target;
  after: Index | null;
  edges: number[];
}

/** Any other argument says which tensor is meant. */
export const ARGUMENTS = ["region", "centre", "step", "slices", "target", "after", "edges"];

/** Answers a tensor view from all of its tensor's elements. */
export function read({ result, buffers }: Reply<Saved>, method: string, given: object) {
  const data = buffers[0] as DataView;
  const all = Tile.over(result, result.dtype, data);
  const args = given as Arguments;
  const slice = args.slices ?? wholeSlice(all.counts);
  if (method === "find")
    return { result: { index: find(all, args.target, args.after) }, buffers: [] };
  if (method === "histogram") {
    return { result: { counts: histogram(all, slice, args.edges) }, buffers: [] };
  }

  const layout = { region: args.region, step: args.step ?? planeSteps(args.region) };
  const positions = extremes(all, slice, layout, args.centre);
  const size = itemSize(result.dtype);
  const cells = new DataView(new ArrayBuffer(positions.length * size));
  for (const [cell, position] of positions.entries()) {
    for (let byte = 0; byte < size; byte++) {
      cells.setUint8(cell * size + byte, data.getUint8(position * size + byte));
    }
  }
  return { result: layout, buffers: [cells] };
}

/** One plane, in which every cell gets a pixel. */
function planeSteps(region: Region): number[] {
  const most = [...region.slice(2).map(() => 1), PIXELS.height, PIXELS.width];
  return region.map((span, axis) => Math.ceil(length(span) / (most[axis] ?? 1)));
}
