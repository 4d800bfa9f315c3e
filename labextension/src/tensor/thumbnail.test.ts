import { expect, test } from "vitest";
import { ABOVE, BELOW, MINUS_INFINITY, NAN, PLUS_INFINITY } from "../common/colours";
import { thumbnailColours } from "./thumbnail";

test("cells have the colours of the tensor view", () => {
  const cells = btoa(String.fromCharCode(...new Uint8Array([126, -63, 0, -128, 127, -127])));
  expect(thumbnailColours([3, cells])).toEqual([
    [...ABOVE, 255],
    [...BELOW, 128],
    [...ABOVE, 0],
    NAN,
    PLUS_INFINITY,
    MINUS_INFINITY,
  ]);
});
