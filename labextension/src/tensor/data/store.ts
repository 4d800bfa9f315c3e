import { MAP_HEIGHT, MAP_WIDTH, REPLY_TILE_BYTES } from "../../common/constants";
import type { Source } from "../../common/source";
import type { Frame } from "../frame";
import type { Target, TensorMethods, TensorSnapshot } from "../snapshot";
import { itemSize } from "./elements";
import { type Index, length, same, zip } from "./region";
import { extremes, find, histogram } from "./scan";
import { isWhole, type Slice } from "./slice";
import { Tile } from "./tile";

/** A tensor's elements, wherever they are. */
export interface Store {
  /** The cells that a frame shows. */
  tile(frame: Frame): Promise<Tile>;
  /** The next match after one of the tensor's own indices, wrapping around. */
  find(target: Target, after: Index | null): Promise<Index | null>;
  /** How many finite levels lie below the first edge, from each to the next, and from the last. */
  histogram(slice: Slice, edges: number[]): Promise<number[]>;
}

/** Facets share the width and the height. */
export function facetShrink(frame: Frame): number {
  return Math.sqrt(frame.extent("facets"));
}

/** Block sizes that bring a frame within its pixels, and within a number of cells in all. */
function stepsFor(frame: Frame, cells: number): number[] {
  const each = Math.floor(cells / frame.extent("facets") / frame.extent("channels"));
  let high = Math.min(frame.extent("rows"), Math.floor(MAP_HEIGHT / facetShrink(frame)));
  let wide = Math.min(frame.extent("columns"), Math.floor(MAP_WIDTH / facetShrink(frame)));
  if (high * wide > each) {
    high = Math.min(high, Math.floor(Math.max(Math.sqrt(each), each / wide)));
    wide = Math.min(wide, Math.floor(each / high));
  }
  const most = { rows: high, columns: wide, slider: 1, facets: Infinity, channels: Infinity };
  return zip(frame.region, frame.roles).map(
    ([span, role]) => Math.ceil(length(span) / most[role]) || 1,
  );
}

/** For a snapshot that holds every element, and so needs no kernel. */
export function savedStore({ summary }: TensorSnapshot, saved: Tile): Store {
  return {
    async tile(frame) {
      const { region, slice } = frame;
      const layout = { region, step: stepsFor(frame, Infinity) };
      const all = same(region, saved.region) && isWhole(slice, saved.counts);
      if (all && layout.step.every((block) => block === 1)) return saved;
      const positions = extremes(saved, slice, layout, summary.mean ?? 0);
      return new Tile(layout, (cell) => saved.cell(positions[cell] ?? 0));
    },
    find: async (target, after) => find(saved, target, after),
    histogram: async (slice, edges) => histogram(saved, slice, edges),
  };
}

/** For a snapshot that holds an overview. */
export function kernelStore(
  { dtype, summary }: TensorSnapshot,
  saved: Tile,
  source: Source<TensorMethods>,
): Store {
  const shape = saved.region.map(length);
  const slicing = (slice: Slice) => (isWhole(slice, shape) ? {} : { slices: slice });
  return {
    async tile(frame) {
      const { region, slice } = frame;
      const plain = isWhole(slice, shape) && liesPlainly(frame);
      if (plain && same(region, saved.region)) return saved;
      // The kernel's own choice of steps serves a plain frame, and every source understands that.
      const layout = plain
        ? {}
        : { ...slicing(slice), step: stepsFor(frame, REPLY_TILE_BYTES / itemSize(dtype)) };
      const args = { region, centre: summary.mean ?? 0, ...layout };
      const { result, buffers } = await source("tile", args);
      return Tile.over(result, dtype, buffers[0] as DataView);
    },
    async find(target, after) {
      return (await source("find", { target, after })).result.index;
    },
    async histogram(slice, edges) {
      return (await source("histogram", { edges, ...slicing(slice) })).result.counts;
    },
  };
}

/** Whether the last two axes are the rows and columns, and the rest are sliders. */
function liesPlainly({ roles, region }: Frame): boolean {
  const plain = ["columns", "rows"];
  return zip(roles, region)
    .toReversed()
    .every(([role, span], i) => length(span) === 1 || role === (plain[i] ?? "slider"));
}
