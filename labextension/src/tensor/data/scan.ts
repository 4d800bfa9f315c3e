/** Reads a tile that holds all of a tensor's elements, as the kernel would read the tensor. */

import type { Target, TileLayout } from "../snapshot";
import { level } from "./elements";
import { type Index, indexAt, length, positionOf, product, stridesOf, zip } from "./region";
import { along, regionOf, type Slice } from "./slice";
import type { Tile } from "./tile";

/**
 * For each cell of a layout over a slice, the position in `all` of its most extreme element. With
 * no centre it is that of its first, unless another is not finite.
 */
export function extremes(all: Tile, slice: Slice, layout: TileLayout, centre: number | null) {
  const counts = zip(layout.region, layout.step).map(([span, by]) => Math.ceil(length(span) / by));
  const chosen = new Int32Array(product(counts));
  const distances = new Float64Array(chosen.length).fill(-1);
  visit(all, slice, layout, counts, (position, cell) => {
    const value = level(all.cell(position));
    const distance =
      centre === null && Number.isFinite(value) ? 0 : Math.abs(value - (centre ?? 0));
    if (Number.isNaN(distance) || distance > (distances[cell] ?? 0)) {
      distances[cell] = distance;
      chosen[cell] = position;
    }
  });
  return chosen;
}

/** How many finite levels lie below the first edge, from each to the next, and from the last. */
export function histogram(all: Tile, slice: Slice, edges: number[]): number[] {
  const counts = [0, ...edges.map(() => 0)];
  const sizes = slice.map(({ size }) => size);
  const layout: TileLayout = { region: regionOf(slice), step: sizes.map(() => 1) };
  visit(all, slice, layout, sizes, (position) => {
    const value = level(all.cell(position));
    const bin = edges.findLastIndex((edge) => edge <= value) + 1;
    if (Number.isFinite(value)) counts[bin] = (counts[bin] ?? 0) + 1;
  });
  return counts;
}

/** The next match after an index, wrapping around. */
export function find(all: Tile, target: Target, after: Index | null): Index | null {
  const size = product(all.counts);
  const start = after ? positionOf(after, all.counts) + 1 : 0;
  let best: { position: number; value: number | bigint } | null = null;
  for (let passed = 0; passed < size; passed++) {
    const position = (start + passed) % size;
    const element = all.cell(position);
    // A bigint is compared as it is, since its level may be rounded.
    const value = typeof element === "bigint" ? element : level(element);
    if (!Number.isFinite(Number(value))) {
      if (target === (Number.isNaN(value) ? "nan" : "inf")) return indexAt(position, all.counts);
    } else if (target === "min" || target === "max") {
      if (!best || (target === "min" ? value < best.value : value > best.value)) {
        best = { position, value };
      }
    }
  }
  return best && indexAt(best.position, all.counts);
}

/** Gives the position of each element of the layout, and that of its cell. */
function visit(
  all: Tile,
  slice: Slice,
  { region, step }: TileLayout,
  counts: number[],
  see: (position: number, cell: number) => void,
): void {
  const [strides, cellStrides] = [stridesOf(all.counts), stridesOf(counts)];
  const axes = zip(slice, region).map(([range, span], axis) => {
    const stride = strides[axis] ?? 0;
    return {
      size: length(span),
      first: along(range, span[0]) * stride,
      stride: range.stride * stride,
      block: step[axis] ?? 1,
      cellStride: cellStrides[axis] ?? 0,
    };
  });
  const walk = (axis: number, position: number, cell: number) => {
    const next = axes[axis];
    if (!next) return see(position, cell);
    const { size, first, stride, block, cellStride } = next;
    for (let i = 0; i < size; i++) {
      walk(axis + 1, position + first + i * stride, cell + Math.floor(i / block) * cellStride);
    }
  };
  walk(0, 0, 0);
}
