import { element } from "../../common/dom";
import { onGestures, onKeys } from "../../ui/gestures";
import { svg } from "../../ui/svg";
import type { Layout } from "./layout";
import { type Flow, isLayer } from "./sizes";
import { type Viewport, ZOOM_STEP } from "./viewport";

// In pixels: its breadth beside the diagram, or beneath it.
const BREADTH = { down: 56, right: 34 };
const LABEL = "Minimap. The arrow keys pan the graph, + and - zoom it, and Home fits it.";

/** The whole drawing in small, with the part that is in sight. It shows only if some is not. */
export class Minimap {
  readonly node = element("div", "wb-minimap");
  private readonly picture = svg("svg", {});
  private readonly window = svg("rect", { class: "wb-minimap-window" });
  private size = { width: 1, height: 1 };
  private flow: Flow = "right";

  constructor(private readonly viewport: Viewport) {
    this.node.append(this.picture);
    const goTo = (clientX: number, clientY: number) => {
      const map = this.picture.getBoundingClientRect();
      const x = ((clientX - map.x) / map.width) * this.size.width;
      const y = ((clientY - map.y) / map.height) * this.size.height;
      viewport.centre({ x, y, width: 0, height: 0 });
    };
    onGestures(this.node, {
      accepts: (event) => !(event instanceof WheelEvent),
      wheel: () => {},
      drag: ({ clientX, clientY }) => {
        goTo(clientX, clientY);
        return (down, right) => goTo(clientX + right, clientY + down);
      },
    });
    const pan = (down: number, right: number) => {
      const { node } = viewport;
      node.scrollBy((right * node.clientWidth) / 4, (down * node.clientHeight) / 4);
    };
    onKeys(this.node, LABEL, {
      step: pan,
      pan,
      zoom: (factor) => viewport.zoom(ZOOM_STEP ** Math.log2(factor)),
      fit: () => viewport.fit(),
      activate: () => {},
    });
  }

  draw({ width, height, frames }: Layout, open: ReadonlySet<string>, flow: Flow): void {
    this.size = { width, height };
    this.flow = flow;
    this.picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.picture.setAttribute("preserveAspectRatio", "none");
    const marks = frames.map(([box, frame]) => {
      const kind = open.has(box.id) ? "frame" : isLayer(box) ? "layer" : "box";
      return svg("rect", { ...frame, class: `wb-minimap-${kind}`, "data-id": box.id });
    });
    this.picture.replaceChildren(...marks, this.window);
  }

  select(id: string | null): void {
    for (const mark of this.picture.querySelectorAll("[data-id]")) {
      mark.classList.toggle("wb-minimap-selected", mark.getAttribute("data-id") === id);
    }
  }

  follow(): void {
    const { node, sight, showsAll } = this.viewport;
    this.node.classList.toggle("wb-idle", showsAll);
    for (const [name, value] of Object.entries(sight)) this.window.setAttribute(name, `${value}`);
    const { width, height } = this.size;
    const breadth = BREADTH[this.flow];
    // A very long drawing is squeezed, since at its true proportions it would be a line.
    const [across, down] =
      this.flow === "down"
        ? [breadth, Math.min(node.offsetHeight, (2 * breadth * height) / width)]
        : [Math.min(node.offsetWidth, (breadth * width) / height), breadth];
    Object.assign(this.picture.style, { width: `${across}px`, height: `${down}px` });
  }
}
