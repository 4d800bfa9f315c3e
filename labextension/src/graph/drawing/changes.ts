/** How the boxes of a traced function show what a pass did to them. */

import { element } from "../../common/dom";
import { formatCount } from "../../common/format";
import type { Box } from "../snapshot";

export function markChanges(frame: HTMLElement, box: Box, isOpen: boolean): void {
  frame.classList.toggle("wb-fused", box.fused === true);
  if (box.change) frame.dataset.change = box.change;
  if (isOpen) return;
  const tags = Object.entries(box.changes ?? {}).map(([change, count]) =>
    changeTag(change, `${formatCount(count)} ${change}`),
  );
  if (box.in_place) tags.push(changeTag("accent", "in place"));
  if (tags.length > 0) frame.append(element("span", "wb-tags", ...tags));
}

/** function.css has a colour named for each change. */
export function changeTag(colour: string, text: string): HTMLElement {
  const made = element("span", "wb-tag wb-change-tag", text);
  made.style.setProperty("--wb-hue", `var(--wb-${colour})`);
  return made;
}
