import { describe, expect, test } from "vitest";
import { StepAxis, type Steps } from "./axis";
import type { MonitorSnapshot } from "./snapshot";
import { atLatest, leadUpTo, magnified } from "./zoom";

/** Of 100 steps in columns of 8, with the layers measured three times. */
function axisOf(window: Steps | null, fields: Partial<MonitorSnapshot> = {}): StepAxis {
  const snapshot = { count: 100, span: 8, frames: [1, 50, 90], ...fields };
  return new StepAxis(snapshot as MonitorSnapshot, window);
}

describe("the axis", () => {
  test("has a short last column", () => {
    const axis = axisOf(null);
    expect(axis.nameOf(axis.columnOf(100))).toBe("steps 97–100");
    expect(axis.nameOf(axis.columnOf(8))).toBe("steps 1–8");
  });

  test("draws a column in the middle of the part that is in sight", () => {
    const axis = axisOf([45, 60]);
    expect([4, 5, 7, 8].map((column) => axis.showsColumn(column))).toEqual([
      false,
      true,
      true,
      false,
    ]);
    expect(axis.middleOf(5)).toBe(46.5);
  });

  test("stops at each column's end and each frame, and never out of sight", () => {
    const axis = axisOf([45, 60]);
    expect(axis.stops).toEqual([48, 50, 56, 60]);
    expect([-1, 0.3, 2].map((across) => axis.stopAt(across))).toEqual([48, 50, 60]);
  });

  test("never shows a frame from after the step", () => {
    expect([1, 49, 50, 100].map((step) => axisOf(null).frameOf(step))).toEqual([0, 0, 1, 2]);
  });

  test("puts a run of one step in the middle", () => {
    expect(axisOf(null, { count: 1, span: 1 }).across(1)).toBe(0.5);
  });
});

describe("zooming", () => {
  test("keeps the picked step in its place", () => {
    expect(magnified(axisOf(null), 100, 4)).toEqual([76, 100]);
    expect(magnified(axisOf(null), 34, 4)).toEqual([26, 50]);
  });

  test("moves by at least a step for the least turn of a trackpad", () => {
    expect(magnified(axisOf([1, 10]), 1, 1.001)).toEqual([1, 9]);
    expect(magnified(axisOf([1, 10]), 1, 0.999)).toEqual([1, 11]);
  });

  test("ends at eight steps, and at the whole run", () => {
    expect(magnified(axisOf([1, 10]), 1, 4)).toEqual([1, 8]);
    expect(magnified(axisOf([1, 25]), 1, 1 / 4)).toBeNull();
    expect(magnified(axisOf([1, 25]), 1, 0)).toBeNull();
  });

  test("shows what led up to a step", () => {
    expect(leadUpTo(500, 1000)).toEqual([469, 500]);
    expect(leadUpTo(3, 1000)).toEqual([1, 8]);
    expect(leadUpTo(3, 64)).toBeNull();
  });

  test("follows the end of a run that grows", () => {
    expect(atLatest([76, 100], 130)).toEqual([106, 130]);
  });
});
