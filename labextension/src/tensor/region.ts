/**
 * Regions and indices have at least two axes: scalars and vectors are padded in front.
 * The last two are the plane on screen, and the others are the leading axes.
 */
export type Region = Span[];
export type Span = [start: number, stop: number];
export type Index = number[];

export function length([start, stop]: Span): number {
  return stop - start;
}

export function volume(region: Region): number {
  return region.reduce((product, span) => product * length(span), 1);
}

export function plane<T>(axes: T[]): [rows: T, columns: T] {
  return axes.slice(-2) as [T, T];
}

export function leading<T>(axes: T[]): T[] {
  return axes.slice(0, -2);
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

/** The subscript that selects the region from a tensor of this rank, such as `[3, 0:64]`. */
export function formatRegion(region: Region, rank: number): string {
  const spans = region.slice(region.length - rank);
  return `[${spans.map((span) => (length(span) === 1 ? span[0] : span.join(":"))).join(", ")}]`;
}
