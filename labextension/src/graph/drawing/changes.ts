/** How the boxes of a traced function show what a pass did to them. */

import { element, legendKey, sampleKey } from "../../common/dom";
import { formatCount } from "../../common/format";
import type { Box } from "../snapshot";

export function markChanges(frame: HTMLElement, box: Box, isOpen: boolean): void {
  frame.classList.toggle("wb-fused", box.fused === true);
  if (box.change) frame.dataset.change = box.change;
  if (isOpen) return;
  const tags = Object.entries(box.changes ?? {}).map(([change, count]) =>
    tag(change, `${formatCount(count)} ${change}`),
  );
  if (box.in_place) tags.push(tag("accent", "in place"));
  if (tags.length > 0) frame.append(element("span", "wb-tags", ...tags));
}

export function changeKeys(boxes: Box[]): HTMLElement[] {
  const keys = (["removed", "added"] as const)
    .filter((change) => boxes.some((box) => box.change === change))
    .map((change) => {
      const chip = element("span", "wb-chip");
      chip.dataset.change = change;
      return legendKey(chip, `${change} by this pass`);
    });
  if (boxes.some((box) => box.fused)) keys.push(sampleKey("wb-chip wb-fused", "fused"));
  if (boxes.some((box) => box.in_place))
    keys.push(legendKey(tag("accent", "in place"), "may write over its operand"));
  return keys;
}

/** function.css has a colour named for each change. */
function tag(colour: string, text: string): HTMLElement {
  const made = element("span", "wb-tag wb-change-tag", text);
  made.style.setProperty("--wb-hue", `var(--wb-${colour})`);
  return made;
}
