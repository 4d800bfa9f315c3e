import { element } from "../../common/dom";
import { Menu } from "../../ui/menu";
import { toggle, tool, zoomTools } from "../../ui/toolbar";
import { COLOURINGS } from "../drawing/colouring";
import type { Look } from "../drawing/sizes";
import type { Direction } from "../drawing/trace";
import { type Viewport, ZOOM_STEP } from "../drawing/viewport";

export function viewportTools(viewport: Viewport): HTMLElement {
  const fit = tool("Fit", "Show the whole graph", () => viewport.fit());
  return zoomTools((factor) => viewport.zoom(factor), ZOOM_STEP, fit);
}

export function traceTools(onChange: (direction: Direction | null) => void): HTMLElement {
  const tracer = (text: string, direction: Direction, description: string) => {
    const made = toggle(text, description, (isOn) => {
      for (const other of both) if (other !== made) other.ariaPressed = "false";
      onChange(isOn ? direction : null);
    });
    return made;
  };
  const both: HTMLElement[] = [
    tracer("Upstream", "upstream", "Trace what the selected box depends on"),
    tracer("Downstream", "downstream", "Trace what depends on the selected box"),
  ];
  return element("span", "wb-tool-group", ...both);
}

export function thumbnailMenu(onChange: (part: Look["thumbnails"]) => void): HTMLElement {
  const menu = new Menu("Thumbnails", (x) =>
    onChange(x === "value" || x === "gradient" ? x : null),
  );
  menu.show(["none", "value", "gradient"], "none");
  return element("label", "wb-key", "Thumbnails", menu.node);
}

/** `onChange` is called once the view has its new size. */
export function fullScreenTool(view: HTMLElement, onChange: () => void): HTMLElement {
  const isOn = () => document.fullscreenElement === view;
  const made = tool("Full screen", "Fill the screen with the graph. Escape goes back", () => {
    void (isOn() ? document.exitFullscreen() : view.requestFullscreen());
  });
  made.ariaPressed = "false";
  made.hidden = !document.fullscreenEnabled;
  view.addEventListener("fullscreenchange", () => {
    made.ariaPressed = String(isOn());
    requestAnimationFrame(onChange);
  });
  return made;
}

export function colourMenu(onChange: (name: string) => void): HTMLElement {
  const menu = new Menu("Colour by", onChange);
  menu.show(["kind", ...Object.keys(COLOURINGS)], "kind");
  return element("label", "wb-key", "Colour", menu.node);
}
