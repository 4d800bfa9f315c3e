import { element, legendKey } from "../../common/dom";
import { lineSample } from "../../ui/chart/chart";
import type { Box, LeafKind } from "../snapshot";
import { displayKind, KIND_NAMES, overlaidBadge } from "./box";
import { changeKeys } from "./changes";
import type { Colouring } from "./colouring";

const LEAVES: LeafKind[] = ["variable", "watched", "input", "constant", "derivative", "earlier"];

/** Explains each colour that the boxes have. A colouring takes the place of their own fills. */
export function legend(boxes: Box[], colouring: Colouring | null): HTMLElement[] {
  const chip = (className: string) => element("span", `wb-chip ${className}`);
  const keys =
    colouring?.keys ??
    LEAVES.filter((kind) => boxes.some((box) => displayKind(box) === kind)).map((kind) => {
      const sample = chip("");
      sample.dataset.kind = kind;
      return legendKey(sample, KIND_NAMES[kind]);
    });
  const others: [(box: Box) => unknown, HTMLElement, string][] = [
    [
      (box) => !colouring && box.backward && box.kind !== "derivative",
      chip("wb-backward"),
      "backward op",
    ],
    [(box) => box.overlaid, overlaidBadge("n"), "its derivative's ops"],
    [(box) => box.has_gradient, lineSample("wb-flow-key"), "gradient flowed back"],
    [(box) => box.error, chip("wb-failed"), "failed"],
    [(box) => box.error && box.kind === "op", chip("wb-operand"), "its operand"],
  ];
  const shown = others.filter(([applies]) => boxes.some(applies));
  return [
    ...keys,
    ...shown.map(([, sample, text]) => legendKey(sample, text)),
    ...changeKeys(boxes),
  ];
}
