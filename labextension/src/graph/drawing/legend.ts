import { element, legendKey } from "../../common/dom";
import { lineSample } from "../../ui/chart/chart";
import type { Box, LeafKind } from "../snapshot";
import { displayKind, overlaidBadge } from "./box";
import { changeTag } from "./changes";
import type { Colouring } from "./colouring";
import { type Flow, isLayer } from "./sizes";
import { KIND_NAMES } from "./words";

const LEAVES: LeafKind[] = ["variable", "watched", "input", "constant", "derivative", "earlier"];

type Key = [applies: (box: Box) => unknown, sample: HTMLElement, meaning: string];

/** Explains each colour that the boxes have. A colouring takes the place of their own fills. */
export function legend(boxes: Box[], colouring: Colouring | null, flow: Flow): HTMLElement[] {
  const fills: Key[] = [
    [isLayer, chip("wb-layer"), "module"],
    ...LEAVES.map(leafKey),
    [(box) => box.backward && box.kind !== "derivative", chip("wb-backward"), "backward op"],
  ];
  const marks: Key[] = [
    // Down the page, only the box that is pointed at shows this badge.
    [(box) => box.overlaid && flow === "right", overlaidBadge("n"), "its derivative's ops"],
    [(box) => box.has_gradient, lineSample("wb-flow-key"), "gradient flowed back"],
    [(box) => box.error, chip("wb-failed"), "failed"],
    [(box) => box.error && box.kind === "op", chip("wb-operand"), "its operand"],
    [(box) => box.change === "removed", chip("", { change: "removed" }), "removed by this pass"],
    [(box) => box.change === "added", chip("", { change: "added" }), "added by this pass"],
    [(box) => box.fused, chip("wb-fused"), "fused"],
    [(box) => box.in_place, changeTag("accent", "in place"), "may write over its operand"],
  ];
  const present = (keys: Key[]) =>
    keys.filter(([applies]) => boxes.some(applies)).map(([, ...parts]) => legendKey(...parts));
  return [...(colouring?.keys ?? present(fills)), ...present(marks)];
}

function leafKey(kind: LeafKind): Key {
  return [(box) => displayKind(box) === kind, chip("", { kind }), KIND_NAMES[kind]];
}

function chip(className: string, data: DOMStringMap = {}): HTMLElement {
  const made = element("span", `wb-chip ${className}`);
  Object.assign(made.dataset, data);
  return made;
}
