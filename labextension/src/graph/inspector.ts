import { button, element, muted, notice } from "../common/dom";
import { formatBytes, formatSeconds } from "../common/format";
import { reason, type Source } from "../common/source";
import type { TensorSnapshot } from "../tensor/snapshot";
import { tensorView } from "../tensor/view";
import { subtitle } from "./layout";
import type { Box, BoxKind, Contents, GraphSnapshot } from "./snapshot";

export const KIND_NAMES: Record<BoxKind, string> = {
  variable: "variable",
  watched: "watched tensor",
  constant: "constant",
  earlier: "result of an earlier op",
  op: "op",
  composed: "group of ops",
};

/** One box's source line, value and gradient. Of several results it shows one at a time. */
export function inspector(box: Box, snapshot: GraphSnapshot, source: Source): HTMLElement {
  const view = element("div", "wb-stack wb-inspector", title(box));
  const results = snapshot.boxes.filter((part) => box.results?.includes(part.id));
  if (results.length === 0) {
    view.append(...details(box, snapshot, source));
    return view;
  }

  const shown = element("div", "wb-stack");
  const choices = results.map((result) => {
    const choose = () => {
      for (const other of choices) other.ariaPressed = String(other === choice);
      shown.replaceChildren(...details(result, snapshot, source));
    };
    const choice = button("wb-result", choose, `${result.label} `, muted(subtitle(result)));
    return choice;
  });
  view.append(element("div", "wb-row wb-results", muted("Results"), ...choices), shown);
  choices.at(-1)?.click();
  return view;
}

/** The saved previews show at once, and then the kernel's. */
function details(box: Box, snapshot: GraphSnapshot, source: Source): HTMLElement[] {
  const preview = snapshot.previews[box.id];
  const panes = element("div", "wb-panes");
  const failure = notice();

  const pane = (part: "value" | "gradient", tensor: TensorSnapshot | null, absence: string) => {
    const tiles: Source = (method, args) => source(method, { ...args, part, id: box[part] });
    return element(
      "section",
      `wb-stack wb-pane wb-${part}-pane`,
      element("div", "wb-heading", part),
      tensor ? tensorView(tensor, tiles) : muted(absence),
    );
  };
  const show = ({ value, gradient, has_gradient }: Contents) => {
    const dropped = pastBudget(snapshot.budget);
    panes.replaceChildren(
      pane("value", value, dropped),
      pane("gradient", gradient, has_gradient ? dropped : whyNoGradient(box, snapshot)),
    );
  };

  if (preview) show(preview);
  source<Contents>("inspect", { value: box.value, gradient: box.gradient })
    .then(({ result }) => show(result))
    .catch((error) => {
      const rest = preview ? "This is the saved preview." : "No preview of this box was saved.";
      failure.textContent = `${reason(error)} ${rest}`;
    });
  return [...origin(box, snapshot), failure, panes];
}

function title(box: Box): HTMLElement {
  return element(
    "div",
    "wb-row",
    element("span", "wb-name", box.label),
    box.attrs !== "" && element("span", "wb-code", box.attrs),
    muted(KIND_NAMES[box.kind] + (box.backward ? " of a backward pass" : "")),
    box.seconds !== null && muted(formatSeconds(box.seconds)),
  );
}

function origin(box: Box, { places }: GraphSnapshot): HTMLElement[] {
  const place = box.place === null ? undefined : places[box.place];
  if (!place) return [];
  const line = element("span", "wb-code wb-source", place.source ?? "");
  return [element("div", "wb-row wb-place", muted(place.where), line)];
}

function pastBudget(budget: number): string {
  return (
    `Not kept: it is past this tape's budget of ${formatBytes(budget)}, or made room for newer ` +
    "tapes. wb.GradientTape(budget=…) raises the budget."
  );
}

function whyNoGradient(box: Box, { boxes }: GraphSnapshot): string {
  if (box.kind === "constant") return "None: the tape does not watch this tensor.";
  if (box.detached) return "None: this value is off the differentiable path.";
  return boxes.some((other) => other.has_gradient)
    ? "None reached this value in the latest backward pass."
    : "None yet: call tape.gradient to run a backward pass.";
}
