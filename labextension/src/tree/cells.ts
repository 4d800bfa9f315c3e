/** What a row says, after its name. */

import { type Child, element, muted } from "../common/dom";
import { formatCount, formatLarge, formatPercent, formatShape, plural } from "../common/format";
import { type Thumbnail, thumbnailCanvas } from "../tensor/thumbnail";
import { cell, type Heading } from "../ui/table";
import type { Row } from "./snapshot";

const STATISTICS = [
  ["mean", "wb-amount wb-tree-moment"],
  ["std", "wb-amount wb-tree-moment"],
  ["min", "wb-amount wb-tree-extreme"],
  ["max", "wb-amount wb-tree-extreme"],
] as const;

const ROLES = {
  frozen: "A parameter that takes no gradient",
  buffer: "Saved with its module, but not trained, and not in the count of parameters",
};

/** What all the rows of a tree share. */
export interface Columns {
  counted: string;
  total: number;
  hasArrays: boolean;
  hasGradients: boolean;
}

export function headings({ counted, hasArrays, hasGradients }: Columns): Heading[] {
  const statistics = STATISTICS.map(([title, className]) => ({ title, className }));
  const ofArrays = [{ title: counted, className: "wb-amount" }, { title: "" }, ...statistics];
  const ofGradients = [{ title: "gradient" }, { title: "norm", className: "wb-amount" }];
  const first = [{ title: "name" }, { title: "" }];
  return [...first, ...(hasArrays ? ofArrays : []), ...(hasGradients ? ofGradients : [])];
}

export function cells(row: Row, { total, hasArrays, hasGradients }: Columns): HTMLElement[] {
  const described = cell("wb-wide-cell", ...description(row));
  described.title = [...described.children].map((part) => part.textContent).join("  ");
  if (!hasArrays) return [described];
  const { gradient } = row;
  const made = [described, count(row), ...values(row, total)];
  if (hasGradients)
    made.push(picture(gradient?.thumbnail), cell("wb-amount", gradient?.norm ?? ""));
  return made;
}

function description({ kind, type, text, shape, dtype, device, role, tied }: Row): Child[] {
  const tag = (word: string, title = "") =>
    Object.assign(element("span", "wb-state", word), { title });
  return [
    type !== undefined && element("span", "wb-tree-type", type),
    shape !== undefined && element("span", "wb-code", formatShape(shape)),
    dtype !== undefined && muted(dtype),
    device !== undefined && muted(device),
    role !== undefined && role !== "parameter" && tag(role, ROLES[role]),
    tied !== undefined && tag(`tied to ${tied}`, "The same weights, which the totals count once"),
    text !== undefined && kind === "group" && muted(text),
    text !== undefined && kind === "value" && element("span", "wb-code", text),
  ];
}

function count({ count, role, tied }: Row): HTMLElement {
  if (count === undefined) return cell("");
  const isLeftOut = role === "buffer" || tied !== undefined;
  const made = cell(`wb-amount${isLeftOut ? " wb-muted" : ""}`, formatLarge(count));
  made.title = plural(count, "element");
  return made;
}

/** A group's share of the whole takes the place of an array's thumbnail. */
function values(row: Row, total: number): HTMLElement[] {
  const { kind, count, statistics, text } = row;
  const first = kind === "group" && count ? share(count, total) : picture(row.thumbnail);
  const numbers = STATISTICS.map(([, className], i) => cell(className, statistics?.[i] ?? ""));
  if (kind === "array" && text !== undefined) {
    first.append(element("span", row.unread || !row.opens ? "wb-muted" : "wb-code", text));
    first.title = text;
    first.classList.add("wb-tree-note");
  }
  return [first, ...numbers];
}

function share(count: number, total: number): HTMLElement {
  const bar = element("span", "wb-tree-share");
  bar.style.setProperty("--wb-share", `${(100 * count) / total}%`);
  const made = cell("wb-tree-picture", bar);
  made.title = `${formatPercent(count / total)} of ${formatCount(total)}`;
  return made;
}

function picture(thumbnail: Thumbnail | undefined): HTMLElement {
  return cell("wb-tree-picture", thumbnail ? thumbnailCanvas(thumbnail) : null);
}
