import { expect, test } from "vitest";
import { callFor } from "./call";
import { parseSlice, wholeSlice } from "./data/slice";
import { Frame } from "./frame";
import { Meaning } from "./meaning";
import type { Presentation } from "./snapshot";

function call(shape: number[], change: (frame: Frame) => Frame, presentation: Presentation = {}) {
  const slice = wholeSlice(shape);
  const frame = Frame.of({ slice, mode: "map", scale: "diverging", overview: false, replicas: 1 });
  const meaning = new Meaning(shape, presentation);
  return callFor(change(frame), { meaning, naturalScale: "diverging", isComparison: false });
}

test("a call says what an unknown tensor is called in it", () => {
  expect(call([4, 5], (frame) => frame)).toEqual({
    text: 'wb.show(x, mode="map", rows=0, columns=1)',
    placeholders: ["x"],
  });
});

test("positions are the tensor's own, whatever the slice", () => {
  const change = (frame: Frame) => {
    const sliced = frame.sliced(parseSlice("::-2, 10:, :", [9, 100, 100]));
    return sliced.with({ region: sliced.region.with(0, [1, 2]).with(1, [5, 25]) });
  };
  expect(call([9, 100, 100], change).text).toContain(
    "slices={0: slice(8, None, -2), 1: slice(10, 100)}, at={0: 6}, zoom={1: (15, 35)}",
  );
});

test("the user's text stays inside string literals", () => {
  const { text } = call([2, 2], (frame) => frame, {
    title: '"); boom("\n',
    axes: ["a\\", null],
    are_axes_given: true,
    labels: [null, { start: 0, texts: ['"', "'"] }],
    code: { obj: "w[0]" },
  });
  expect(text).toBe(
    String.raw`wb.show(w[0], title="\"); boom(\"\n", axes=("a\\", None), labels={1: ["\"", "'"]}, mode="map", rows="a\\", columns=1)`,
  );
});
