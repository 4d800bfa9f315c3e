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

function opening({ slice, roles, region, mode }: Frame) {
  return { slice, roles, region, mode };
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

test("a batch of images is a contact sheet, and keeps its plane as a map", () => {
  const sheet = frameOf([70, 32, 32, 3]).inMode("image");
  expect(sheet.roles).toEqual(["facets", "rows", "columns", "channels"]);
  expect(sheet.region[0]).toEqual([0, 64]);
  expect(sheet.inMode("map").roles).toEqual(["facets", "rows", "columns", "slider"]);
  expect(sheet.inMode("map").region[0]).toEqual([0, 24]);
});

test("a histogram can count one head, and the grid of heads comes back after it", () => {
  const grid = frameOf([4, 9, 9]).assigned(0, "facets");
  const opened = Frame.of(grid, { frame: opening(grid) });
  expect(opened.inMode("histogram").roles[0]).toBe("slider");
  expect(opened.inMode("histogram").inMode("map").roles).toEqual(grid.roles);
  expect(opened.inMode("image").axis("channels")).toBe(-1);
});

test("a picture lies only under the axes that it opened on", () => {
  const plain = frameOf([7, 7]);
  const over = { data: "", width: 9, height: 9, opacity: 0.5 };
  const opened = Frame.of(plain, { frame: opening(plain), over });
  expect(opened.overlaid).toBe(true);
  expect(opened.assigned(0, "columns").overlaid).toBe(false);
  expect(opened.sliced(parseSlice("2:", [7, 7])).overlaid).toBe(true);
  expect(opened.sliced(parseSlice("::2", [7, 7])).overlaid).toBe(false);
});

test("a few grey images are not the colours of one", () => {
  const { roles } = frameOf([4, 1, 28, 28]).inMode("image");
  expect(roles).toEqual(["facets", "slider", "rows", "columns"]);
});

test("no picture of a batch lies under a blend of its maps", () => {
  const plain = frameOf([2, 7, 7]);
  const over = { data: "", width: 9, height: 9, opacity: 0.5, batch: { axis: 0, rest: [""] } };
  const opened = Frame.of(plain, { frame: opening(plain), over });
  expect(opened.overlaid).toBe(true);
  expect(opened.assigned(0, "facets").overlaid).toBe(true);
  expect(opened.with({ region: opened.region.with(0, [0, 2]) }).overlaid).toBe(false);
});
