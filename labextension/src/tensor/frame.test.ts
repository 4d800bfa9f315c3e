import { expect, test } from "vitest";
import { parseSlice, wholeSlice } from "./data/slice";
import { Frame } from "./frame";

function frameOf(shape: number[], overview = false): Frame {
  return Frame.of({
    slice: wholeSlice(shape),
    mode: "map",
    scale: "diverging",
    overview,
    replicas: 1,
  });
}

test("the last two axes are shown, and an overview runs through the others", () => {
  expect(frameOf([5, 6, 7]).roles).toEqual(["slider", "rows", "columns"]);
  expect(frameOf([5, 6, 7]).region[0]).toEqual([0, 1]);
  expect(frameOf([5, 6, 7], true).region[0]).toEqual([0, 5]);
});

test("a slice shows the last two axes that it leaves long", () => {
  const sliced = frameOf([5, 6, 7]).sliced(parseSlice(":, :, 2", [5, 6, 7]));
  expect(sliced.roles).toEqual(["rows", "columns", "slider"]);
});

test("axes swap roles", () => {
  expect(frameOf([5, 6, 7]).assigned(0, "columns").roles).toEqual(["columns", "rows", "slider"]);
});

test("an image finds its channels first or last", () => {
  expect(frameOf([3, 32, 32]).inMode("image").axis("channels")).toBe(0);
  expect(frameOf([8, 32, 32, 4]).inMode("image").axis("channels")).toBe(3);
  expect(frameOf([32, 3]).inMode("image").axis("channels")).toBe(-1);
});

test("zooming keeps the anchor in its place, and goes back out to the whole", () => {
  const close = frameOf([1000, 1000]).magnified(2, [100, 900]);
  expect(close.region.flat()).toEqual([50, 550, 450, 950]);
  expect(close.magnified(1 / 2).zoomed).toBe(false);
});

test("zooming ends at a grid of numbers", () => {
  const closest = frameOf([1000, 1000]).magnified(1e6);
  expect([closest.extent("rows"), closest.extent("columns")]).toEqual([16, 12]);
});

test("panning stops at the edges, and keeps the size", () => {
  const close = frameOf([1000, 1000]).magnified(2);
  expect(close.panned(-1e4, 1e4).region.flat()).toEqual([0, 500, 500, 1000]);
});

test("revealing an element turns to its page of facets", () => {
  const faceted = frameOf([30, 4, 4]).assigned(0, "facets");
  expect(faceted.region[0]).toEqual([0, 24]);
  expect(faceted.revealing([25, 0, 0]).region[0]).toEqual([24, 30]);
});
