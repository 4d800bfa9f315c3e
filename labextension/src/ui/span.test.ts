import { expect, test } from "vitest";
import { confined, resized, shifted } from "./span";

test("what is under the anchor stays there", () => {
  expect(resized([100, 200], 50, 0)).toEqual([100, 150]);
  expect(resized([100, 200], 50, 1)).toEqual([150, 200]);
  expect(resized([100, 200], 400, 0.25)).toEqual([25, 425]);
});

test("a shift is counted in lengths of the span", () => {
  expect(shifted([100, 200], -0.25)).toEqual([75, 175]);
});

test("a span slides into its bounds and keeps its length", () => {
  expect(confined([-30, 20], [1, 100])).toEqual([1, 51]);
  expect(confined([90, 140], [1, 100])).toEqual([50, 100]);
  expect(confined([10.4, 20.6], [0, 100])).toEqual([10, 20]);
});

test("a span as long as its bounds stands for all", () => {
  expect(confined([5, 105], [0, 100])).toBeNull();
  expect(confined(resized([0, 10], Infinity, 0), [0, 100])).toBeNull();
  expect(confined([5, 104], [0, 100])).toEqual([1, 100]);
});
