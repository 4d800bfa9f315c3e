import { button, element, muted } from "../../common/dom";
import { crumbText } from "../drawing/words";
import type { Box } from "../snapshot";

/** Nested groups, the outermost first, as links with a sign between them. */
export function crumbs(groups: Box[], go: (group: Box) => void): HTMLElement[] {
  return groups
    .filter(({ kind }) => kind !== "pages")
    .flatMap((group) => [muted("›"), crumb(crumbText(group), () => go(group))]);
}

/** The way from the whole graph to the group in focus, which is the last of `groups`. */
export function breadcrumb(groups: Box[], go: (group: Box | null) => void): HTMLElement[] {
  const here = groups.at(-1);
  if (!here) return [];
  const current = element("span", "wb-code wb-strong", here.label);
  current.ariaCurrent = "location";
  const whole = button("wb-link", () => go(null), "Whole graph");
  return [whole, ...crumbs(groups.slice(0, -1), go), muted("›"), current];
}

function crumb(text: string, go: () => void): HTMLElement {
  return button("wb-link wb-code", go, text);
}
