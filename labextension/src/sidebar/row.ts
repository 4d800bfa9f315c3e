import { type Child, element } from "../common/dom";

export function line(label: Child, size: string): HTMLElement {
  return element("span", "wb-side-line", label, element("span", "wb-side-size", size));
}

/** Lets a long name wrap where the pattern splits it. */
export function breakable(name: string, at: RegExp): Child[] {
  return name.split(at).flatMap((part) => [element("wbr", ""), part]);
}
