import { button, element, iconButton } from "../../common/dom";
import { formatCount, formatShape, plural } from "../../common/format";
import type { Box, BoxKind } from "../snapshot";
import { markChanges } from "./changes";

export const KIND_NAMES: Record<BoxKind, string> = {
  variable: "variable",
  watched: "watched tensor",
  input: "input",
  constant: "constant",
  derivative: "derivative",
  earlier: "result of an earlier op",
  more: "inputs that share a box",
  op: "op",
  composed: "group of ops",
  repeat: "repeated steps",
  pages: "pages",
  rest: "folded steps",
};

// In pixels. Boxes are set in a monospaced font, so their text need not be measured.
const BOX = { height: 40, line: 14, padding: 20, toggle: 20, large: 7.3, small: 6.1 };
const LONGEST_LINE = 32;
// A module's has its variable, its attribute and its class.
const LONGEST_GROUP_TITLE = 52;
const FEW_RESULTS = 8;

export interface BoxActions {
  select(box: Box): void;
  toggle(box: Box): void;
  /** Opens one iteration or page, counted from 0. */
  turn(box: Box, step: number): void;
}

export function subtitle(box: Box): string {
  const { shape, results, numbers, value, error, kind, ops } = box;
  const count = results?.length ?? box.result_count;
  if (value < 0) return error === undefined ? "" : "failed";
  if (!count || kind === "pages" || (!results && numbers?.value !== undefined)) {
    return numbers?.value ?? shapeText(shape);
  }
  // That an optimiser leaves 36 values behind says less than how much it does.
  return ops !== undefined && count > FEW_RESULTS ? plural(ops, "op") : plural(count, "result");
}

export function sizeOf(box: Box): { width: number; height: number } {
  const lines = smallLines(box);
  const title = [nameText(box), box.label, countText(box)].join("");
  const widths = lines.map(([, text]) => Math.min(text.length, LONGEST_LINE) * BOX.small);
  const longest = folds(box) ? LONGEST_GROUP_TITLE : LONGEST_LINE;
  const text = Math.max(Math.min(title.length, longest) * BOX.large, ...widths);
  return {
    width: Math.ceil(text) + BOX.padding + (folds(box) ? BOX.toggle : 0),
    height: BOX.height + Math.max(lines.length - 1, 0) * BOX.line,
  };
}

/** Of an open group's title and toggle. */
export function headingWidth(box: Box): number {
  const title = nameText(box) + box.label;
  return Math.min(title.length, LONGEST_GROUP_TITLE) * BOX.large + BOX.toggle;
}

export function isLeaf({ kind }: Box): boolean {
  return !["op", "rest", "composed", "repeat", "pages"].includes(kind);
}

export function drawBox(box: Box, isOpen: boolean, actions: BoxActions): HTMLElement {
  const title = element(
    "span",
    "wb-title",
    box.name !== undefined && element("span", "wb-strong", nameText(box)),
    element("span", "wb-label", labelText(box)),
    !isOpen && countText(box) !== "" && element("span", "wb-strong wb-count", countText(box)),
  );
  const lines = smallLines(box).map(([className, text]) => element("span", className, text));
  const parts = isOpen ? [title] : [title, ...lines];
  const face = button("wb-lines wb-face", () => actions.select(box), ...parts);
  const frame = element("div", "wb-box", face);
  if (isOpen && box.count !== undefined) frame.append(stepper(box, box.count, actions));
  if (folds(box)) {
    const label = `${isOpen ? "Fold" : "Expand"} ${box.label}`;
    const toggle = iconButton("wb-toggle", label, () => actions.toggle(box), isOpen ? "−" : "+");
    toggle.ariaExpanded = String(isOpen);
    frame.append(toggle);
  }
  if (box.overlaid && !isOpen) frame.append(overlaidBadge(formatCount(box.overlaid[0])));
  frame.dataset.kind = displayKind(box);
  frame.classList.toggle("wb-shared", box.kind === "more");
  frame.classList.toggle("wb-open", isOpen);
  frame.classList.toggle("wb-backward", box.backward && !isOpen);
  frame.classList.toggle("wb-failed", box.error !== undefined && !isOpen);
  markChanges(frame, box, isOpen);
  return frame;
}

/** A box that leaves share has the colour of those, if they are of one kind. */
export function displayKind({ kind, members = [] }: Box): BoxKind {
  const [first, ...others] = new Set(members.map((member) => member.kind));
  return first && others.length === 0 ? first : kind;
}

export function overlaidBadge(count: string): HTMLElement {
  return element("span", "wb-tag wb-overlaid", `◂${count}`);
}

function stepper(box: Box, count: number, { turn }: BoxActions): HTMLElement {
  const step = box.step ?? 0;
  const noun = box.kind === "pages" ? "page" : "iteration";
  const go = (to: number) => turn(box, Math.max(0, Math.min(to, count - 1)));
  const previous = iconButton("wb-turn", `Previous ${noun}`, () => go(step - 1), "‹");
  const next = iconButton("wb-turn", `Next ${noun}`, () => go(step + 1), "›");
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
  return element("span", "wb-stepper", previous, field, `of ${formatCount(count)}`, next);
}

/** What stands under the title, each line with its class. */
function smallLines(box: Box): [string, string][] {
  const { value, gradient, tangent } = box.numbers ?? {};
  const text = subtitle(box);
  if (text === "") return [];
  const lines: [string, string][] = [
    text === value && text !== box.label
      ? ["wb-shape wb-scalar", text]
      : ["wb-shape", text === box.label ? "scalar" : text],
  ];
  if (box.size === "NaN" && text !== value) lines.push(["wb-shape wb-has-nan", "has NaN"]);
  if (gradient !== undefined) lines.push(["wb-slope", `grad ${gradient}`]);
  else if (box.gradient_size === "NaN") lines.push(["wb-shape wb-has-nan", "grad has NaN"]);
  if (tangent !== undefined) lines.push(["wb-tangent", `tangent ${tangent}`]);
  return lines;
}

function folds({ kind }: Box): boolean {
  return kind === "composed" || kind === "repeat";
}

export function shapeText(shape: Box["shape"]): string {
  if (shape === null) return "any shape";
  return shape.length === 0 ? "scalar" : formatShape(shape);
}

/** The paths of a model's variables begin alike, so a long one keeps its end. */
function labelText({ kind, label }: Box): string {
  const isLongPath = kind === "variable" && label.length > LONGEST_LINE && label.includes(".");
  return isLongPath ? `…${label.slice(1 - LONGEST_LINE)}` : label;
}

function nameText({ name }: Box): string {
  return name === undefined ? "" : `${name} = `;
}

function countText({ kind, count, fused, ops }: Box): string {
  if (fused) return ` ${plural(ops ?? 0, "op")}`;
  return kind === "repeat" ? ` ×${formatCount(count ?? 0)}` : "";
}
