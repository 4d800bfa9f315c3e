/** What a tooltip says. */

import { type Child, element, muted } from "../common/dom";
import { formatBrief } from "../common/format";
import { elementText, level, type Scalar } from "./data/elements";
import { type Index, length, type Region, zip } from "./data/region";
import { along, subscript } from "./data/slice";
import type { Tile } from "./data/tile";
import type { Frame } from "./frame";
import type { Meaning } from "./meaning";
import type { Dtype } from "./snapshot";

/** The subscript of a block. In an image it takes in all of a pixel's channels. */
export function place(frame: Frame, block: Region, { shape }: Meaning): Child {
  const axis = frame.axis("channels");
  const region = axis < 0 ? block : block.with(axis, [0, frame.extent("channels")]);
  return shape.length > 0 && muted(`${subscript(frame.slice, region, shape.length)} `);
}

export function values(frame: Frame, tile: Tile, index: Index, dtype: Dtype): Child[] {
  const axis = frame.axis("channels");
  const count = frame.extent("channels");
  const found: Scalar[] =
    axis < 0
      ? [tile.at(index)]
      : Array.from({ length: count }, (_, channel) => tile.at(index.with(axis, channel)));
  const [first] = found;
  return [
    element("span", "wb-strong wb-value", found.map((x) => elementText(x, dtype)).join(", ")),
    count === 1 && Array.isArray(first) && muted(`  magnitude ${formatBrief(level(first))}`),
  ];
}

/** A line with the labels of a block, along each axis on which it is one element. */
export function labels(frame: Frame, block: Region, meaning: Meaning): Child {
  const parts = zip(frame.slice, block).flatMap(([range, span], axis) => {
    const label = meaning.label(axis, along(range, span[0]));
    if (label === null || length(span) > 1 || frame.roles[axis] === "channels") return [];
    return [element("span", "", muted(`${meaning.describe(axis)} `), label)];
  });
  return parts.length > 0 && element("span", "wb-row wb-reading-labels", ...parts);
}
