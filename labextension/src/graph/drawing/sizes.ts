/** How large a box is. Boxes are set in a monospaced font, so their text need not be measured. */

import type { Box } from "../snapshot";
import type { Held } from "./scene";
import { countText, heldText, LONGEST_LINE, nameText, parametersText, smallLines } from "./words";

export type Flow = "right" | "down";

/** The choices that change the sizes and places of boxes. */
export interface Look {
  flow: Flow;
  thumbnails: "value" | "gradient" | null;
}

// In pixels, as box.css has them. `large` and `small` are the widths of a character.
const BOX = { line: 14, padding: 20, toggle: 20, large: 7.3, small: 6.1, chip: 13, thumbnail: 42 };
const HEIGHT = { right: 40, down: 36, slim: 22 };
const STEPPER_WIDTH = 76;
const WIDEST_SLIM = 230;
// A module's has its variable, its attribute and its class.
const LONGEST_GROUP_TITLE = 52;
// A module with this many ops makes the graph a model's.
const MIN_MODEL_OPS = 24;

/** A model runs down the page, where its wide labels take the least room. */
export function isModel(boxes: Box[]): boolean {
  return boxes.some(({ path, ops = 0 }) => path !== undefined && ops >= MIN_MODEL_OPS);
}

/** Whether it is a module's call, or several that have parameters. */
export function isLayer({ path, parameters, kind, label }: Box): boolean {
  const isBlocks = kind === "rest" && /blocks?$/.test(label);
  return path !== undefined || isBlocks || (parameters !== undefined && kind === "repeat");
}

export function folds({ kind }: Box): boolean {
  return kind === "composed" || kind === "run" || kind === "repeat";
}

export function hasThumbnail(box: Box, { thumbnails }: Look): boolean {
  const exists = thumbnails === "value" ? box.value >= 0 : thumbnails && box.has_gradient;
  return Boolean(exists && box.gradient >= 0 && box.shape?.length && box.kind !== "rest");
}

/** Whether its title and its shape share one line. */
export function isSlim(box: Box, held: Box[], look: Look): boolean {
  const isPlain = !isLayer(box) && held.length === 0 && !box.parameters;
  const lines = smallLines(box);
  const width = titleWidth(box, countText(box)) + (lines[0]?.[1].length ?? 0) * BOX.small;
  const isShort = lines.length < 2 && width <= WIDEST_SLIM;
  return look.flow === "down" && isPlain && isShort && !hasThumbnail(box, look);
}

export function sizeOf(box: Box, held: Held[], look: Look): { width: number; height: number } {
  const small = (text: string) => Math.min(text.length, LONGEST_LINE) * BOX.small;
  const lines = smallLines(box).map(([, text]) => small(text));
  const chips = held.reduce((sum, each) => sum + small(heldText(each)) + BOX.chip, 0);
  const parameters = chips || small(parametersText(box));
  const title = titleWidth(box, countText(box));
  const extra = (folds(box) ? BOX.toggle : 0) + (hasThumbnail(box, look) ? BOX.thumbnail : 0);
  const sized = (text: number, height: number) => ({
    width: 2 * Math.ceil((text + BOX.padding + extra) / 2),
    height,
  });
  if (isSlim(box, held, look)) return sized(title + (lines[0] ?? 0) + 6, HEIGHT.slim);
  // Down the page the parameters share the last line, since height is what there is least of.
  if (parameters) lines.push(parameters + (look.flow === "down" ? (lines.pop() ?? 0) + 10 : 0));
  const height = HEIGHT[look.flow] + Math.max(lines.length - 1, 0) * BOX.line;
  return sized(Math.max(title, ...lines), height + (chips && look.flow === "right" ? 4 : 0));
}

/** Of an open group's title, and of its buttons and its stepper. */
export function headingWidth(box: Box): { title: number; controls: number } {
  const stepper = box.count === undefined ? 0 : STEPPER_WIDTH + 14 * String(box.count).length;
  return { title: Math.ceil(titleWidth(box, "")) + 24, controls: 2 * BOX.toggle + stepper + 16 };
}

function titleWidth(box: Box, suffix: string): number {
  const { length } = nameText(box) + box.label + suffix;
  return Math.min(length, folds(box) ? LONGEST_GROUP_TITLE : LONGEST_LINE + 16) * BOX.large;
}
