import { button, element, iconButton } from "../../common/dom";
import { formatCount } from "../../common/format";
import { svg } from "../../ui/svg";
import type { Box, BoxKind } from "../snapshot";
import { markChanges } from "./changes";
import type { Held } from "./scene";
import { folds, hasThumbnail, isLayer, isSlim, type Look } from "./sizes";
import { countText, heldText, labelText, nameText, parametersText, smallLines } from "./words";

export interface BoxActions {
  select(box: Box): void;
  toggle(box: Box): void;
  /** Opens one iteration or page, counted from 0. */
  turn(box: Box, step: number): void;
  /** Shows a group by itself. */
  focus?(box: Box): void;
}

export function drawFrame(box: Box, actions: BoxActions): HTMLElement {
  const frame = outline(box, true, actions, titleOf(box, ""));
  if (box.count !== undefined) frame.append(stepper(box, box.count, actions));
  const { focus } = actions;
  if (focus && folds(box)) {
    const corners = svg("path", { d: "M1 4V1h3M7 1h3v3M10 7v3H7M4 10H1V7" });
    const sign = svg("svg", { width: 11, height: 11 }, corners);
    frame.append(iconButton("wb-focus", `Focus on ${box.label}`, () => focus(box), sign));
  }
  if (folds(box)) frame.append(toggleOf(box, true, actions));
  markChanges(frame, box, true);
  return frame;
}

/** `held` has the parameters that are drawn inside it, each with its element. */
export function drawBox(box: Box, held: Map<Box, HTMLElement>, look: Look, actions: BoxActions) {
  const lines = smallLines(box).map(([className, text]) => element("span", className, text));
  const frame = outline(box, false, actions, titleOf(box, countText(box)), ...lines);
  if (hasThumbnail(box, look)) frame.append(element("span", "wb-box-thumbnail"));
  if (held.size > 0) frame.append(element("span", "wb-parameters", ...held.values()));
  else if (box.parameters) frame.append(element("span", "wb-parameters", parametersText(box)));
  if (folds(box)) frame.append(toggleOf(box, false, actions));
  if (box.overlaid) frame.append(overlaidBadge(formatCount(box.overlaid[0])));
  frame.classList.toggle("wb-slim", isSlim(box, [...held.keys()], look));
  frame.classList.toggle("wb-layer", isLayer(box));
  frame.classList.toggle("wb-shared", box.kind === "more");
  frame.classList.toggle("wb-backward", box.backward);
  frame.classList.toggle("wb-failed", box.error !== undefined);
  markChanges(frame, box, false);
  return frame;
}

export function drawHeld(box: Held, actions: BoxActions): HTMLElement {
  const label = element("span", "wb-label", heldText(box));
  const frame = outline(box, false, actions, element("span", "wb-box-title", label));
  frame.classList.add("wb-parameter");
  frame.classList.toggle("wb-has-nan", box.size === "NaN" || box.gradient_size === "NaN");
  frame.firstElementChild?.setAttribute("aria-label", box.label);
  return frame;
}

function outline(box: Box, isOpen: boolean, actions: BoxActions, ...lines: HTMLElement[]) {
  const face = button("wb-lines wb-face", () => actions.select(box), ...lines);
  if (folds(box)) face.addEventListener("dblclick", () => actions.focus?.(box));
  const frame = element("div", isOpen ? "wb-box wb-open" : "wb-box", face);
  frame.dataset.kind = displayKind(box);
  return frame;
}

function titleOf(box: Box, count: string): HTMLElement {
  return element(
    "span",
    "wb-box-title",
    box.name !== undefined && element("span", "wb-strong", nameText(box)),
    element("span", "wb-label", labelText(box)),
    count !== "" && element("span", "wb-strong wb-count", count),
  );
}

function toggleOf(box: Box, isOpen: boolean, actions: BoxActions): HTMLElement {
  const label = `${isOpen ? "Fold" : "Expand"} ${box.label}`;
  const toggle = iconButton("wb-toggle", label, () => actions.toggle(box), isOpen ? "−" : "+");
  toggle.ariaExpanded = String(isOpen);
  return toggle;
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
