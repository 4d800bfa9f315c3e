import { describe, expect, test } from "vitest";
import type { Dtype } from "../snapshot";
import { elementText, level, readerOf } from "./elements";
import { around, indexAt, positionOf, type Region } from "./region";
import { extremes, find, histogram } from "./scan";
import { parseSlice, regionOf, wholeSlice } from "./slice";
import { Tile } from "./tile";

function tileOf(shape: number[], values: number[], step = shape.map(() => 1)): Tile {
  const data = new DataView(Float64Array.from(values).buffer);
  return Tile.over({ region: regionOf(wholeSlice(shape)), step }, "float64", data);
}

test("a cell stands for a block, which is cut short at the edge", () => {
  const tile = tileOf([3, 5], [1, 2, 3, 4], [2, 3]);
  expect([tile.counts, tile.exact]).toEqual([[2, 2], false]);
  expect([tile.at([1, 2]), tile.at([1, 3]), tile.at([2, 4])]).toEqual([1, 2, 4]);
  expect(tile.blockAt([2, 4]).flat()).toEqual([2, 3, 3, 5]);
});

test("positions are in row-major order", () => {
  expect(positionOf([1, 0, 3], [2, 3, 4])).toBe(15);
  expect(indexAt(15, [2, 3, 4])).toEqual([1, 0, 3]);
  expect(indexAt(0, [])).toEqual([]);
});

test("a span is moved into its bounds before it is cut", () => {
  expect(around(98, 10, [0, 100])).toEqual([90, 100]);
  expect(around(2, 10, [0, 4])).toEqual([0, 4]);
});

describe("scanning", () => {
  const all = tileOf([2, 4], [1, -5, NaN, Infinity, 4, 2, -5, 9]);
  const halves = (slice: string, centre: number) => {
    const taken = parseSlice(slice, [2, 4]);
    const region: Region = regionOf(taken);
    return [...extremes(all, taken, { region, step: [2, 2] }, centre)];
  };

  test("keeps the element furthest from the centre, and a NaN before an infinity", () => {
    expect(halves(":", 0)).toEqual([1, 2]);
    expect(halves(":", -3)).toEqual([4, 2]);
    expect(halves("1, ::-1", 0)).toEqual([7, 4]);
  });

  test("counts only finite elements, each edge in the bin above it", () => {
    expect(histogram(all, wholeSlice([2, 4]), [1, 9])).toEqual([2, 3, 1]);
  });

  test("goes round the matches", () => {
    expect(find(all, "min", null)).toEqual([0, 1]);
    expect(find(all, "min", [0, 1])).toEqual([1, 2]);
    expect(find(all, "min", [1, 2])).toEqual([0, 1]);
    expect(find(all, "max", null)).toEqual([1, 3]);
    expect(find(tileOf([1, 1], [0]), "nan", null)).toBeNull();
  });
});

test.each<[Dtype, number, string]>([
  ["float16", 0x3555, "0.3333"],
  ["float16", 0x0001, "6e-8"],
  ["float16", 0x7bff, "65504"],
  ["float16", 0xfc00, "-inf"],
  ["float16", 0x8000, "-0"],
  ["bfloat16", 0x4480, "1024"],
  ["bfloat16", 0x7fc0, "NaN"],
  ["int16", 0xffff, "-1"],
])("the %s with the bits %i reads %s", (dtype, bits, text) => {
  const read = readerOf(new DataView(Uint16Array.of(bits).buffer), dtype);
  expect(elementText(read(0), dtype)).toBe(text);
});

test("an element is written with the fewest digits that tell it in its dtype", () => {
  expect(elementText(Math.fround(0.1), "float32")).toBe("0.1");
  expect(elementText(Math.fround(0.1), "float64")).toBe("0.10000000149011612");
  expect(elementText([1, -0.5], "complex64")).toBe("1-0.5j");
  expect(elementText(2n ** 64n - 1n, "uint64")).toBe("18446744073709551615");
});

test("the level of a complex element is its magnitude, or NaN if either part is", () => {
  expect(level([3, -4])).toBe(5);
  expect(level([Infinity, NaN])).toBeNaN();
});
