import { expect, test } from "vitest";
import { arrange, CAPTION_HEIGHT, type Content, GAP, LABEL_SPACING } from "./layout";

function images(facets: number, side = 224): Content {
  return {
    facets,
    elements: [side, side],
    cells: [1, 1],
    isLine: false,
    isLabelled: false,
    isRigid: true,
    aspect: null,
    margins: [0, 0],
  };
}

test.each([2, 5, 8, 12, 30, 64])("a sheet of %i images fills the width", (count) => {
  for (const width of [300, 700, 1000]) {
    const { across, size } = arrange(images(count), { width, height: null });
    const taken = across * (size[0] + GAP) - GAP;
    expect(taken).toBeLessThanOrEqual(width);
    expect(taken).toBeGreaterThan(0.95 * width);
    expect(size[1]).toBe(size[0]);
  }
});

test("heads grow until every token has room", () => {
  const heads = { ...images(12, 20), isLabelled: true };
  expect(arrange(heads, { width: 1000, height: null }).size[1]).toBeGreaterThan(20 * LABEL_SPACING);
});

test("in a tab a map takes all the room, and pictures keep their proportions", () => {
  const room = { width: 1206, height: 500 };
  expect(arrange(images(1), room).size).toEqual([500, 500]);
  expect(arrange({ ...images(1), isRigid: false }, room).size).toEqual([1200, 500]);
  const { across, size } = arrange(images(8), room);
  expect([across, 2 * (size[1] + CAPTION_HEIGHT) + GAP]).toEqual([4, 500]);
});
