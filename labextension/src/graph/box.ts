import { button, element } from "../common/dom";
import { formatCount, formatShape } from "../common/format";
import type { Box, BoxKind } from "./snapshot";

export const KIND_NAMES: Record<BoxKind, string> = {
  variable: "variable",
  watched: "watched tensor",
  constant: "constant",
  derivative: "result of a backward op",
  earlier: "result of an earlier op",
  more: "more inputs",
  op: "op",
  composed: "group of ops",
  repeat: "repeated steps",
  pages: "pages",
  rest: "folded steps",
};

// In pixels. Boxes are set in a monospaced font, so their text need not be measured.
const BOX = { height: 40, line: 14, padding: 20, toggle: 20, large: 7.3, small: 6.1 };
const LONGEST_LINE = 32;

export interface BoxActions {
  select(box: Box): void;
  toggle(box: Box): void;
  /** Opens one iteration or page, counted from 0. */
  turn(box: Box, step: number): void;
}

export function subtitle({
  shape,
  results,
  result_count,
  numbers,
  value,
  error,
  kind,
}: Box): string {
  const count = results?.length ?? result_count;
  if (value < 0) return error === undefined ? "" : "failed";
  if (count && kind !== "pages" && (results || numbers?.value === undefined))
    return `${formatCount(count)} results`;
  return numbers?.value ?? shapeText(shape);
}

export function sizeOf(box: Box): { width: number; height: number } {
  const lines = smallLines(box);
  const title = [nameText(box), box.label, countText(box)].join("");
  const widths = lines.map(([, text]) => Math.min(text.length, LONGEST_LINE) * BOX.small);
  const text = Math.max(Math.min(title.length, LONGEST_LINE) * BOX.large, ...widths);
  return {
    width: Math.ceil(text) + BOX.padding + (folds(box) ? BOX.toggle : 0),
    height: BOX.height + (lines.length - 1) * BOX.line,
  };
}

export function drawBox(box: Box, isOpen: boolean, actions: BoxActions): HTMLElement {
  const title = element(
    "span",
    "wb-title",
    box.name !== undefined && element("span", "wb-assigned", nameText(box)),
    element("span", "wb-label", box.label),
    box.kind === "repeat" && !isOpen && element("span", "wb-count", countText(box)),
  );
  const lines = smallLines(box).map(([className, text]) => element("span", className, text));
  const face = button("wb-face", () => actions.select(box), title, ...(isOpen ? [] : lines));
  const frame = element("div", "wb-box", face);
  if (isOpen && box.count !== undefined) frame.append(stepper(box, box.count, actions));
  if (folds(box)) {
    const toggle = button("wb-toggle", () => actions.toggle(box), isOpen ? "−" : "+");
    toggle.ariaExpanded = String(isOpen);
    toggle.ariaLabel = toggle.title = `${isOpen ? "Fold" : "Expand"} ${box.label}`;
    frame.append(toggle);
  }
  if (box.overlaid && !isOpen) frame.append(overlaidBadge(formatCount(box.overlaid[0])));
  frame.dataset.kind = box.kind;
  frame.classList.toggle("wb-open", isOpen);
  frame.classList.toggle("wb-backward", box.backward && !isOpen);
  frame.classList.toggle("wb-failed", box.error !== undefined && !isOpen);
  return frame;
}

export function overlaidBadge(count: string): HTMLElement {
  return element("span", "wb-overlaid", `◂${count}`);
}

function stepper(box: Box, count: number, { turn }: BoxActions): HTMLElement {
  const step = box.step ?? 0;
  const noun = box.kind === "pages" ? "page" : "iteration";
  const go = (to: number) => turn(box, Math.max(0, Math.min(to, count - 1)));
  const arrow = (name: string, text: string, by: number) => {
    const made = button("wb-turn", () => go(step + by), text);
    made.ariaLabel = made.title = `${name} ${noun}`;
    return made;
  };
  const field = element("input", "wb-step");
  Object.assign(field, {
    value: String(step + 1),
    inputMode: "numeric",
    ariaLabel: `Go to ${noun}`,
  });
  field.style.width = `${String(count).length + 1.5}ch`;
  field.addEventListener("change", () => {
    const typed = Number(field.value.replaceAll(",", ""));
    if (Number.isInteger(typed)) go(typed - 1);
    else field.value = String(step + 1);
  });
  const total = `of ${formatCount(count)}`;
  return element(
    "span",
    "wb-stepper",
    arrow("Previous", "‹", -1),
    field,
    total,
    arrow("Next", "›", 1),
  );
}

/** What stands under the title, each line with its class. */
function smallLines(box: Box): [string, string][] {
  const { value, gradient, tangent } = box.numbers ?? {};
  const text = subtitle(box);
  const lines: [string, string][] = [
    text === value && text !== box.label
      ? ["wb-shape wb-scalar", text]
      : ["wb-shape", text === box.label ? "scalar" : text],
  ];
  if (gradient !== undefined) lines.push(["wb-slope", `grad ${gradient}`]);
  if (tangent !== undefined) lines.push(["wb-tangent", `tangent ${tangent}`]);
  return lines;
}

function folds({ kind }: Box): boolean {
  return kind === "composed" || kind === "repeat";
}

function shapeText(shape: number[]): string {
  return shape.length === 0 ? "scalar" : formatShape(shape);
}

function nameText({ name }: Box): string {
  return name === undefined ? "" : `${name} = `;
}

function countText({ kind, count }: Box): string {
  return kind === "repeat" ? ` ×${formatCount(count ?? 0)}` : "";
}
