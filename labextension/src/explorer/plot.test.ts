import { expect, test } from "vitest";
import { bulkExtent, pointsOf } from "./plot";

const xs = Array.from({ length: 100 }, (_, i) => (i - 49.5) / 25);
const curveOf = (values: (number | null)[], marks: [number, number, number][] = []) => {
  return { along: "x", held: "", reach: 2, values, slopes: [], marks };
};
const breaks = (samples: (number | null)[]) =>
  pointsOf(samples, 2, [-2, 2]).filter(([, y]) => Number.isNaN(y)).length;

test("the extent leaves out a pole, but never zero or an element's dot", () => {
  const [low, high] = bulkExtent(curveOf(xs.map((x) => 1 / x)));
  expect([low, high]).toEqual([-8, 8]);
  expect(bulkExtent(curveOf([3, 4], [[0, 1, 100]]))).toEqual([0, 100]);
  expect(bulkExtent(curveOf([0, null]))).toEqual([-1, 1]);
});

test("the line breaks at a jump and a gap, but not where it is only steep", () => {
  expect(breaks(xs.map(Math.sign))).toBe(1);
  expect(breaks([1, 1, null, 1])).toBe(1);
  expect(breaks(xs.map((x) => 50 * x))).toBe(0);
});
