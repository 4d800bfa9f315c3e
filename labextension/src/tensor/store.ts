import type { Source } from "../common/source";
import { itemSize, level, type Scalar } from "./elements";
import type { Frame } from "./frame";
import { type Index, indices, length, positionOf, same, zip } from "./region";
import { isWhole, type Slice, toTensor } from "./slice";
import type { TensorSnapshot, TileLayout } from "./snapshot";
import { Tile } from "./tile";

export type Target = "nan" | "inf" | "min" | "max";

/** A tensor's elements, wherever they are. */
export interface Store {
  /** The cells that a frame shows. */
  tile(frame: Frame): Promise<Tile>;
  /** The next match after one of the tensor's own indices, wrapping around. */
  find(target: Target, after: Index | null): Promise<Index | null>;
  /** How many finite levels lie below the first edge, from each to the next, and from the last. */
  histogram(slice: Slice, edges: number[]): Promise<number[]>;
}

/** Every cell gets at least one pixel. */
export const PIXELS = { width: 640, height: 320 };
const REPLY_BYTES = 256 * 1024;

export function storeOf(snapshot: TensorSnapshot, saved: Tile, source: Source): Store {
  return saved.exact ? new SavedStore(snapshot, saved) : new KernelStore(snapshot, saved, source);
}

/** Facets share the width and the height. */
export function facetShrink(frame: Frame): number {
  return Math.sqrt(frame.extent("facets"));
}

/** Block sizes that bring a frame within its pixels, and within a number of cells in all. */
function stepsFor(frame: Frame, cells: number): number[] {
  const each = Math.floor(cells / frame.extent("facets") / frame.extent("channels"));
  let high = Math.min(frame.extent("rows"), Math.floor(PIXELS.height / facetShrink(frame)));
  let wide = Math.min(frame.extent("columns"), Math.floor(PIXELS.width / facetShrink(frame)));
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
class SavedStore implements Store {
  constructor(
    private readonly snapshot: TensorSnapshot,
    private readonly saved: Tile,
  ) {}

  async tile(frame: Frame): Promise<Tile> {
    const { region, slice } = frame;
    const cells: Scalar[] = [];
    const tile = new Tile({ region, step: stepsFor(frame, Infinity) }, (at) => cells[at] ?? 0);
    const all = same(region, this.saved.region) && isWhole(slice, this.saved.counts);
    if (all && tile.exact) return this.saved;

    const centre = this.snapshot.summary.mean ?? 0;
    const distance = (value: Scalar) => Math.abs(level(value) - centre);
    for (const offset of indices(region.map(length))) {
      const index = zip(offset, region).map(([i, [start]]) => start + i);
      const value = this.saved.at(toTensor(slice, index));
      const cell = zip(offset, tile.step).map(([i, step]) => Math.floor(i / step));
      const position = positionOf(cell, tile.counts);
      const held = cells[position];
      if (held === undefined || Number.isNaN(level(value)) || distance(value) > distance(held)) {
        cells[position] = value;
      }
    }
    return tile;
  }

  async find(target: Target, after: Index | null): Promise<Index | null> {
    const { counts } = this.saved;
    // A bigint is compared as it is, since its level may be rounded.
    const values = this.saved.values().map((v) => (typeof v === "bigint" ? v : level(v)));
    const finite = values.filter((value) => Number.isFinite(Number(value)));
    const bound = finite.reduce(
      (best, value) => ((target === "min" ? value < best : value > best) ? value : best),
      finite[0] ?? Number.NaN,
    );
    const matches = [...indices(counts)].filter((_, position) => {
      if (target === "nan") return Number.isNaN(values[position]);
      if (target === "inf") return Math.abs(Number(values[position])) === Infinity;
      return values[position] === bound;
    });
    const passed = after ? positionOf(after, counts) : -1;
    return matches.find((index) => positionOf(index, counts) > passed) ?? matches[0] ?? null;
  }

  async histogram(slice: Slice, edges: number[]): Promise<number[]> {
    const counts = [0, ...edges.map(() => 0)];
    for (const index of indices(slice.map(({ size }) => size))) {
      const value = level(this.saved.at(toTensor(slice, index)));
      const bin = edges.findLastIndex((edge) => edge <= value) + 1;
      if (Number.isFinite(value)) counts[bin] = (counts[bin] ?? 0) + 1;
    }
    return counts;
  }
}

/** For a snapshot that holds an overview. */
class KernelStore implements Store {
  private readonly shape: number[];

  constructor(
    private readonly snapshot: TensorSnapshot,
    private readonly saved: Tile,
    private readonly source: Source,
  ) {
    this.shape = saved.region.map(length);
  }

  async tile(frame: Frame): Promise<Tile> {
    const { region, slice } = frame;
    const { dtype, summary } = this.snapshot;
    const plain = isWhole(slice, this.shape) && liesPlainly(frame);
    if (plain && same(region, this.saved.region)) return this.saved;
    // The kernel's own choice of steps serves a plain frame, and every source understands that.
    const layout = plain
      ? {}
      : { ...this.slicing(slice), step: stepsFor(frame, REPLY_BYTES / itemSize(dtype)) };
    const args = { region, centre: summary.mean ?? 0, ...layout };
    const { result, buffers } = await this.source<TileLayout>("tile", args);
    return Tile.over(result, dtype, buffers[0] as DataView);
  }

  async find(target: Target, after: Index | null): Promise<Index | null> {
    return (await this.source<{ index: Index | null }>("find", { target, after })).result.index;
  }

  async histogram(slice: Slice, edges: number[]): Promise<number[]> {
    const args = { edges, ...this.slicing(slice) };
    return (await this.source<{ counts: number[] }>("histogram", args)).result.counts;
  }

  private slicing(slice: Slice): { slices?: Slice } {
    return isWhole(slice, this.shape) ? {} : { slices: slice };
  }
}

/** Whether the last two axes are the rows and columns, and the rest are sliders. */
function liesPlainly({ roles, region }: Frame): boolean {
  const plain = ["columns", "rows"];
  return zip(roles, region)
    .toReversed()
    .every(([role, span], i) => length(span) === 1 || role === (plain[i] ?? "slider"));
}
