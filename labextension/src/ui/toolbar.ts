import { button, type Child, element } from "../common/dom";

export function tool(text: string, description: string, onClick: () => void): HTMLButtonElement {
  const made = button("wb-tool", onClick, text);
  made.title = description;
  return made;
}

/** A slider over the whole numbers from 0 to `max`. */
export function slider(label: string, max: number, onMove: (value: number) => void) {
  const made = element("input", "wb-range");
  Object.assign(made, { type: "range", min: 0, max, value: 0, ariaLabel: label });
  made.addEventListener("input", () => onMove(made.valueAsNumber));
  return made;
}

/** A tool that stays pressed until it is clicked again. */
export function toggle(text: string, description: string, onToggle: (isOn: boolean) => void) {
  const made = tool(text, description, () => {
    const isOn = made.ariaPressed !== "true";
    made.ariaPressed = String(isOn);
    onToggle(isOn);
  });
  made.ariaPressed = "false";
  return made;
}

/** A link that shows and hides a panel, which starts hidden. */
export function dropdown(text: Child, panel: HTMLElement, onToggle: (isOpen: boolean) => void) {
  const flip = () => {
    panel.hidden = !panel.hidden;
    made.ariaExpanded = String(!panel.hidden);
    onToggle(!panel.hidden);
  };
  const made = button("wb-link wb-dropdown", flip, text);
  panel.hidden = true;
  made.ariaExpanded = "false";
  return made;
}

/** Shows the button that was clicked last as pressed, and until then the one at `first`. */
export function exclusive(buttons: HTMLElement[], first = -1): void {
  for (const [i, each] of buttons.entries()) {
    each.ariaPressed = String(i === first);
    each.addEventListener("click", () => {
      for (const other of buttons) other.ariaPressed = String(other === each);
    });
  }
}

/** Out and in by `step`, and then a tool that fits everything. */
export function zoomTools(zoom: (factor: number) => void, step: number, fit: HTMLElement) {
  const zoomer = (text: string, name: string, factor: number) => {
    const made = tool(text, `${name} (Ctrl and the wheel)`, () => zoom(factor));
    made.ariaLabel = name;
    return made;
  };
  const both = [zoomer("−", "Zoom out", 1 / step), zoomer("+", "Zoom in", step)];
  return element("span", "wb-tool-group", ...both, fit);
}
