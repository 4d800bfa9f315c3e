/** What a box says. */

import { formatCount, formatLarge, formatShape, plural } from "../../common/format";
import type { Box, BoxKind } from "../snapshot";
import type { Held } from "./scene";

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
  run: "run of ops",
  repeat: "repeated steps",
  pages: "pages",
  rest: "folded steps",
};

export const LONGEST_LINE = 32;
const FEW_RESULTS = 8;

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

/** What stands under the title, each line with its class. */
export function smallLines(box: Box): [string, string][] {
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

export function shapeText(shape: Box["shape"]): string {
  if (shape === null) return "any shape";
  return shape.length === 0 ? "scalar" : formatShape(shape);
}

/** The paths of a model's variables begin alike, so a long one keeps its end. */
export function labelText({ kind, label }: Box): string {
  const isLongPath = kind === "variable" && label.length > LONGEST_LINE && label.includes(".");
  return isLongPath ? `…${label.slice(1 - LONGEST_LINE)}` : label;
}

export function nameText({ name }: Box): string {
  return name === undefined ? "" : `${name} = `;
}

export function countText({ kind, count, fused, ops }: Box): string {
  if (fused) return ` ${plural(ops ?? 0, "op")}`;
  return kind === "repeat" ? ` ×${formatCount(count ?? 0)}` : "";
}

export function heldText({ caption, size, gradient_size }: Held): string {
  const mark = size === "NaN" ? " NaN" : gradient_size === "NaN" ? " grad NaN" : "";
  return (caption + mark).slice(-LONGEST_LINE);
}

/** For a group whose parameters are too many to draw. */
export function parametersText({ parameters }: Box): string {
  if (!parameters) return "";
  return parameters < 1000
    ? plural(parameters, "parameter")
    : `${formatLarge(parameters)} parameters`;
}

/** A group's name in a path: a module's without its class. */
export function crumbText({ kind, label, path, step = 0, count = 0 }: Box): string {
  if (label === "loop" && kind === "repeat") return `loop ${step + 1} of ${formatCount(count)}`;
  return path || kind === "repeat" ? (label.split(": ")[0] ?? label) : label;
}
