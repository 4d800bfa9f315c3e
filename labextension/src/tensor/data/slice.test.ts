import { describe, expect, test } from "vitest";
import { fromTensor, isWhole, parseSlice, regionOf, subscript, toTensor } from "./slice";

describe("parseSlice", () => {
  test.each([
    [":", { start: 0, stride: 1, size: 10 }],
    ["-1", { start: 9, stride: 1, size: 1 }],
    ["2:8:4", { start: 2, stride: 4, size: 2 }],
    ["-99:99", { start: 0, stride: 1, size: 10 }],
    ["::-1", { start: 9, stride: -1, size: 10 }],
    ["7:1:-3", { start: 7, stride: -3, size: 2 }],
    ["model.weight[3:]", { start: 3, stride: 1, size: 7 }],
  ])("reads %s as Python does", (expression, range) => {
    expect(parseSlice(expression, [10])).toEqual([range]);
  });

  test("takes the whole of each axis that is left out", () => {
    const sizes = (expression: string) => parseSlice(expression, [2, 3, 4]).map(({ size }) => size);
    expect(sizes("0")).toEqual([1, 3, 4]);
    expect(sizes("..., 0")).toEqual([2, 3, 1]);
    expect(sizes("0, ..., 0, 0,")).toEqual([1, 1, 1]);
    expect(sizes("")).toEqual([2, 3, 4]);
  });

  test.each([
    ["10", "Index 10 is out of range for axis 0, of size 10."],
    ["0, 0", "2 indices are too many for a tensor of rank 1."],
    ["..., ...", "A slice can have only one ellipsis."],
    ["::0", "The step of a slice cannot be zero."],
    ["5:5", "5:5 takes nothing from axis 0, of size 10."],
    ["1.5", 'Expected an integer, start:stop:step or ..., but got "1.5".'],
  ])("refuses %s", (expression, message) => {
    expect(() => parseSlice(expression, [10])).toThrow(message);
  });
});

test("an index goes into a slice and back, unless the slice leaves it out", () => {
  const slice = parseSlice("1::2, ::-1", [6, 4]);
  expect(toTensor(slice, [2, 1])).toEqual([5, 2]);
  expect(fromTensor(slice, [5, 2])).toEqual([2, 1]);
  expect(fromTensor(slice, [4, 3])).toBeNull();
});

test("a reversed axis is not whole, though it has every element", () => {
  expect(isWhole(parseSlice(":", [4]), [4])).toBe(true);
  expect(isWhole(parseSlice("::-1", [4]), [4])).toBe(false);
});

test.each(["3, 0:8", "1:6:2, 7::-1", "5:0:-2, 2"])("the subscript of %s reads back", (text) => {
  const slice = parseSlice(text, [6, 8]);
  expect(subscript(slice, regionOf(slice), 2)).toBe(`[${text}]`);
});
