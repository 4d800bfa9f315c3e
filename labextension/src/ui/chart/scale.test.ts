import { expect, test } from "vitest";
import { extentOf, linearScale, logScale, rounded } from "./scale";

test("an extent leaves out NaN and the infinities", () => {
  expect(extentOf([3, NaN, -Infinity, -2, Infinity])).toEqual([-2, 3]);
  expect(extentOf([NaN])).toEqual([Infinity, -Infinity]);
});

test("a linear scale goes on past its extent", () => {
  expect([0, 10, 15, 30].map(linearScale([10, 20]))).toEqual([-1, 0, 0.5, 2]);
});

test("a linear scale spans all of float64", () => {
  const max = Number.MAX_VALUE;
  expect([-max, 0, max].map(linearScale([-max, max]))).toEqual([0, 0.5, 1]);
});

test("a lone value lies in the middle", () => {
  expect(linearScale([7, 7])(7)).toBe(0.5);
  expect(logScale([7, 7])(7)).toBe(0.5);
  expect(logScale([7, 7], 2)(7)).toBe(0.5);
});

test("a log scale spaces powers evenly, from the least float64 to the greatest", () => {
  expect(logScale([1e-3, 10])(0.01)).toBeCloseTo(0.25);
  const ends: [number, number] = [Number.MIN_VALUE, Number.MAX_VALUE];
  expect(ends.map(logScale(ends, 2))).toEqual([0, 1]);
});

test("zero lies on the floor of a log scale, even of one with no values", () => {
  expect(logScale([1, 10])(0)).toBe(0);
  expect(logScale([1, 1])(0)).toBe(0);
  expect(logScale(extentOf([]), 2)(0)).toBe(0);
});

test("a narrow extent takes only its share of a log scale", () => {
  const scale = logScale([1, 2], 4);
  expect(scale(1)).toBeCloseTo(0.25);
  expect(scale(2)).toBeCloseTo(0.75);
});

test("rounding widens an extent, and keeps an end at zero", () => {
  expect(rounded([-0.97, 4.2])).toEqual([-1, 4.5]);
  expect(rounded([0, 0.0091])).toEqual([0, 0.01]);
});
