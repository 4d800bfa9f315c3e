import { type Child, element, hbox, muted } from "../common/dom";
import { formatBytes, formatCount, plural } from "../common/format";
import type { TreeSnapshot } from "./snapshot";

/** What the whole tree is, and how much it holds. */
export function header({ root, totals }: TreeSnapshot, badges: HTMLElement[]): HTMLElement {
  const { parameter = 0, frozen = 0, buffer = 0 } = totals.elements;
  const { arrays, others, nbytes, devices } = totals;
  const amount = (count: number, noun: string): Child =>
    count > 0 && element("span", "", formatCount(count), muted(` ${noun}`));
  const trainable = frozen > 0 && muted(`${formatCount(parameter)} trainable`);
  return hbox(
    "wb-header",
    hbox(
      "wb-identity",
      root.name !== "" && element("span", "wb-name", root.name),
      element("span", "wb-tree-type", root.type ?? ""),
      root.text !== undefined && muted(root.text),
      ...badges,
    ),
    hbox(
      "wb-tree-totals",
      amount(parameter + frozen, parameter + frozen === 1 ? "parameter" : "parameters"),
      trainable,
      amount(buffer, "in buffers"),
      amount(
        others,
        `${parameter + frozen + buffer > 0 ? "other " : ""}element${others === 1 ? "" : "s"}`,
      ),
      muted(arrays > 0 ? plural(arrays, "tensor") : plural(root.children ?? 0, "item")),
      arrays > 0 && muted(formatBytes(nbytes)),
      arrays > 0 && muted(devices.join(", ")),
    ),
  );
}
