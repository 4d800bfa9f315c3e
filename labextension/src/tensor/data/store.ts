import { bytesOf } from "../../common/base64";
import { MAP_HEIGHT, MAP_WIDTH, REPLY_TILE_BYTES } from "../../common/constants";
import type { Source } from "../../common/source";
import { cellsKey, type Frame } from "../frame";
import type { OpeningFrame, PixelRange, Target, TensorMethods, TensorSnapshot } from "../snapshot";
import { itemSize } from "./elements";
import { Raster } from "./raster";
import { type Index, length, type Region, same, volume, zip } from "./region";
import { extremes, find, histogram } from "./scan";
import { isWhole, type Slice } from "./slice";
import { Tile } from "./tile";

/** A tensor's elements, wherever they are. */
export interface Store {
  /** The cells that a frame shows. A large image comes already drawn, between these levels. */
  tile(frame: Frame, levels: PixelRange): Promise<Tile>;
  /** If a tile is a saved one that lacks detail, a way to get a better one. */
  finer(frame: Frame, tile: Tile, levels: PixelRange): (() => Promise<Tile>) | null;
  /** Every element of a small region. */
  exact(slice: Slice, region: Region): Promise<Tile>;
  /** The next match after one of the tensor's own indices, wrapping around. */
  find(target: Target, after: Index | null): Promise<Index | null>;
  /** How many finite levels lie below the first edge, from each to the next, and from the last. */
  histogram(frame: Frame, edges: number[]): Promise<number[]>;
}

/** Facets share the width and the height. */
function facetShrink(frame: Frame): number {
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
  const cells = async (slice: Slice, region: Region, step = region.map(() => 1)) => {
    const all = same(region, saved.region) && isWhole(slice, saved.counts);
    if (all && step.every((block) => block === 1)) return saved;
    const positions = extremes(saved, slice, { region, step }, summary.mean ?? 0);
    return new Tile({ region, step }, (cell) => saved.cell(positions[cell] ?? 0));
  };
  return {
    tile: (frame) =>
      cells(
        frame.slice,
        frame.region,
        frame.mode === "image" ? undefined : stepsFor(frame, Infinity),
      ),
    finer: () => null,
    exact: cells,
    find: async (target, after) => find(saved, target, after),
    histogram: async (frame, edges) => histogram(saved, frame.counted, edges),
  };
}

/** For a snapshot that holds an overview, and perhaps a preview of the frame that it opens on. */
export function kernelStore(
  { dtype, summary, preview }: TensorSnapshot,
  saved: Tile,
  source: Source<TensorMethods>,
  opening?: OpeningFrame,
): Store {
  const shape = saved.region.map(length);
  const slicing = (slice: Slice) => (isWhole(slice, shape) ? {} : { slices: slice });
  const isPlain = (frame: Frame) =>
    frame.mode !== "image" && isWhole(frame.slice, shape) && liesPlainly(frame);
  const isOpening = (frame: Frame) => opening !== undefined && cellsKey(opening) === frame.cellsKey;
  const unfetched = new WeakSet([saved]);

  async function cells(slice: Slice, region: Region, step?: number[]): Promise<Tile> {
    const args = { region, centre: summary.mean ?? 0, ...slicing(slice), ...(step && { step }) };
    const { result, buffers } = await source("tile", args);
    return Tile.over(result, dtype, buffers[0] as DataView);
  }

  const exact = (slice: Slice, region: Region) =>
    cells(slice, region, Array(region.length).fill(1));

  async function fetch(frame: Frame, levels: PixelRange): Promise<Tile> {
    const { region, slice } = frame;
    const most = REPLY_TILE_BYTES / itemSize(dtype);
    // The kernel's own choice of steps serves a plain frame, and every source understands that.
    if (isPlain(frame)) return cells(slice, region);
    if (frame.mode !== "image") return cells(slice, region, stepsFor(frame, most));
    if (volume(region) <= most) return exact(slice, region);
    const roles = ["facets", "rows", "columns", "channels"] as const;
    const axes = roles.map((role) => (frame.axis(role) < 0 ? null : frame.axis(role)));
    const args = { region, axes, levels, is_finite: summary.nans + summary.infs === 0 };
    const { result, buffers } = await source("image", { ...args, ...slicing(slice) });
    const data = buffers[0] as DataView;
    return result.is_tile ? Tile.over(result, dtype, data) : Raster.of(result, data);
  }

  return {
    async tile(frame, levels) {
      if (preview && preview.kind !== "histogram" && isOpening(frame)) {
        const tile =
          preview.kind === "tile"
            ? Tile.decode(preview, dtype)
            : await Raster.of(preview, bytesOf(preview.data));
        unfetched.add(tile);
        return tile;
      }
      return isPlain(frame) && same(frame.region, saved.region) ? saved : fetch(frame, levels);
    },
    finer: (frame, tile, levels) =>
      unfetched.has(tile) && !tile.exact ? () => fetch(frame, levels) : null,
    exact,
    async find(target, after) {
      return (await source("find", { target, after })).result.index;
    },
    async histogram(frame, edges) {
      if (preview?.kind === "histogram" && isOpening(frame) && areClose(preview.edges, edges)) {
        return preview.counts;
      }
      return (await source("histogram", { edges, ...slicing(frame.counted) })).result.counts;
    },
  };
}

/** The kernel rounds in its own way as it works the same edges out. */
function areClose(saved: number[], edges: number[]): boolean {
  const gap = (i: number) => Math.abs((edges[i + 1] ?? edges[i - 1] ?? 0) - (edges[i] ?? 0));
  const isClose = ([a, b]: [number, number], i: number) => Math.abs(a - b) <= 1e-9 * gap(i);
  return saved.length === edges.length && zip(saved, edges).every(isClose);
}

/** Whether the last two axes are the rows and columns, and the rest are sliders. */
function liesPlainly({ roles, region }: Frame): boolean {
  const plain = ["columns", "rows"];
  return zip(roles, region)
    .toReversed()
    .every(([role, span], i) => length(span) === 1 || role === (plain[i] ?? "slider"));
}
