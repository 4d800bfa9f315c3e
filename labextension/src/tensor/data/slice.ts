import type { AxisSlice } from "../snapshot";
import { type Index, length, type Region, zip } from "./region";

/** A range for each axis. A view counts its regions and indices within its slice. */
export type Slice = AxisSlice[];

export function wholeSlice(shape: number[]): Slice {
  return shape.map((size) => ({ start: 0, stride: 1, size }));
}

export function isWhole(slice: Slice, shape: number[]): boolean {
  return zip(slice, shape).every(([range, size]) => range.size === size && range.stride === 1);
}

/** All of a slice, as a region within it. */
export function regionOf(slice: Slice): Region {
  return slice.map(({ size }) => [0, size]);
}

export function along({ start, stride }: AxisSlice, i: number): number {
  return start + i * stride;
}

/** The tensor's own index for one within a slice. */
export function toTensor(slice: Slice, index: Index): Index {
  return zip(slice, index).map(([range, i]) => along(range, i));
}

/** The reverse; null for an element that the slice leaves out. */
export function fromTensor(slice: Slice, index: Index): Index | null {
  const within = zip(slice, index).map(([{ start, stride }, i]) => (i - start) / stride);
  const taken = zip(slice, within).every(([r, i]) => Number.isInteger(i) && i >= 0 && i < r.size);
  return taken ? within : null;
}

/** The subscript that selects a region of a slice from a tensor of this rank: `[3, 0:64]`. */
export function subscript(slice: Slice, region: Region, rank: number): string {
  const terms = zip(slice, region).map(([range, span]) => {
    const first = along(range, span[0]);
    if (length(span) === 1) return String(first);
    const stop = along(range, span[1] - 1) + Math.sign(range.stride);
    return `${first}:${stop < 0 ? "" : stop}${range.stride === 1 ? "" : `:${range.stride}`}`;
  });
  return `[${terms.slice(terms.length - rank).join(", ")}]`;
}

/** Reads integers, slices and an ellipsis as Python does. Throws an error fit to show. */
export function parseSlice(expression: string, shape: number[]): Slice {
  const inside = /^[\w.]*\[(.*)\]$/.exec(expression.trim())?.[1] ?? expression;
  const terms = inside.split(",").map((term) => term.trim());
  if (terms.at(-1) === "") terms.pop();
  const given = terms.filter((term) => term !== "...");
  if (terms.length > given.length + 1) throw new Error("A slice can have only one ellipsis.");
  if (given.length > shape.length) {
    throw new Error(`${given.length} indices are too many for a tensor of rank ${shape.length}.`);
  }
  const gap = terms.includes("...") ? terms.indexOf("...") : terms.length;
  const full = given.toSpliced(gap, 0, ...shape.slice(given.length).map(() => ":"));
  return zip(full, shape).map(([term, size], axis) => parseRange(term, size, axis));
}

function parseRange(term: string, size: number, axis: number): AxisSlice {
  const parts = term.split(":").map((part) => part.trim());
  if (term === "" || parts.length > 3 || !parts.every((part) => /^([+-]?\d{1,15})?$/.test(part))) {
    throw new Error(`Expected an integer, start:stop:step or ..., but got "${term}".`);
  }
  const [from, to, stride = 1] = parts.map((part) => (part === "" ? undefined : Number(part)));
  if (parts.length === 1 && from !== undefined) {
    if (from < -size || from >= size) {
      throw new Error(`Index ${from} is out of range for axis ${axis}, of size ${size}.`);
    }
    return { start: (from + size) % size, stride: 1, size: 1 };
  }

  if (stride === 0) throw new Error("The step of a slice cannot be zero.");
  const [lowest, highest] = stride > 0 ? [0, size] : [-1, size - 1];
  const place = (i: number | undefined, absent: number) =>
    i === undefined ? absent : Math.min(Math.max(i < 0 ? i + size : i, lowest), highest);
  const start = place(from, stride > 0 ? lowest : highest);
  const count = Math.ceil((place(to, stride > 0 ? highest : lowest) - start) / stride);
  if (count <= 0) throw new Error(`${term} takes nothing from axis ${axis}, of size ${size}.`);
  return { start, stride, size: count };
}
