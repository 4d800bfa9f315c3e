import { button, element } from "../common/dom";

export function tool(text: string, description: string, onClick: () => void): HTMLButtonElement {
  const made = button("wb-tool", onClick, text);
  made.title = description;
  return made;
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
