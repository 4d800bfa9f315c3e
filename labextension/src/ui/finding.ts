/** What a finding of `wb.explain` looks like, in a report and on a graph. */

import { element } from "../common/dom";
import type { FindingKind } from "../graph/snapshot";

/** It spells out its kind, so that nothing rests on its colour. */
export function findingBadge(kind: FindingKind, suffix = ""): HTMLElement {
  const made = element("span", "wb-badge", (kind === "nonfinite" ? "non-finite" : kind) + suffix);
  made.dataset.finding = kind;
  return made;
}

/** Sets what stands between backticks as code. All of it stays text. */
export function prose(sentences: string): (HTMLElement | string)[] {
  const parts = sentences.split(/`([^`]+)`/);
  return parts.map((part, i) => (i % 2 === 1 ? element("span", "wb-code wb-quoted", part) : part));
}
