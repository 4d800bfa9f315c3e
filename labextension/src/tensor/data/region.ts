/** Regions and indices have at least two axes: scalars and vectors are padded in front. */
export type Region = Span[];
export type Span = [start: number, stop: number];
export type Index = number[];

export function length([start, stop]: Span): number {
  return stop - start;
}

export function product(sizes: number[]): number {
  return sizes.reduce((a, b) => a * b, 1);
}

export function volume(region: Region): number {
  return product(region.map(length));
}

/** Pairs up two lists that have one entry per axis. */
export function zip<A, B>(first: A[], second: B[]): [A, B][] {
  return first.map((entry, axis) => [entry, second[axis] as B]);
}

export function contains(region: Region, index: Index): boolean {
  return zip(region, index).every(([[start, stop], i]) => start <= i && i < stop);
}

export function same(first: Region, second: Region): boolean {
  return String(first) === String(second);
}

/** A span of `size` around `centre`, moved or cut to lie within `bounds`. */
export function around(centre: number, size: number, bounds: Span): Span {
  const start = Math.max(bounds[0], Math.min(centre - Math.floor(size / 2), bounds[1] - size));
  return [start, Math.min(start + size, bounds[1])];
}

export function only(i: number): Span {
  return [i, i + 1];
}

/** The place of an index in row-major order. */
export function positionOf(index: Index, shape: number[]): number {
  return zip(index, shape).reduce((outer, [i, size]) => outer * size + i, 0);
}

/** The reverse. */
export function indexAt(position: number, shape: number[]): Index {
  return zip(shape, stridesOf(shape)).map(([size, by]) => Math.floor(position / by) % size);
}

export function stridesOf(shape: number[]): number[] {
  return shape.map((_, axis) => product(shape.slice(axis + 1)));
}
