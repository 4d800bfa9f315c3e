import { button, element } from "../common/dom";
import { drawEdges } from "./edges";
import { arrange, type Frame, subtitle } from "./layout";
import type { Box } from "./snapshot";

const MOVES: Record<string, number> = {
  ArrowLeft: -1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowDown: 1,
  Home: -Infinity,
  End: Infinity,
};

/** The boxes and their edges. It is one stop for the Tab key, and the arrows move within it. */
export class Diagram {
  readonly node = element("div", "wb-diagram");
  private readonly open = new Set<string>();
  private selected: Box | null = null;

  constructor(
    private readonly boxes: Box[],
    private readonly onSelect: (box: Box) => void,
  ) {
    this.node.role = "group";
    this.node.ariaLabel = "Graph. The arrow keys move between its boxes.";
    this.node.addEventListener("keydown", (event) => this.press(event));
    this.node.addEventListener("focusin", ({ target }) => this.setTabStop(target));
    this.draw();

    // Scrolling has to wait until the diagram is on the page.
    const observer = new ResizeObserver(() => {
      if (this.node.clientWidth === 0) return;
      observer.disconnect();
      this.scrollToResult();
    });
    observer.observe(this.node);
  }

  /** The top left corner of a large graph may well be blank. */
  private scrollToResult(): void {
    const last = this.node.querySelector<HTMLElement>(".wb-box:last-child");
    this.node.scrollTo(this.node.scrollWidth, (last?.offsetTop ?? 0) - this.node.clientHeight / 2);
  }

  private draw(): void {
    const layout = arrange(this.boxes, this.open);
    const frames = layout.frames.map(([box, frame]) => this.drawBox(box, frame));
    this.node.replaceChildren(element("div", "wb-canvas", drawEdges(layout), ...frames));
    // The diagram opens at its end, and tabbing into it should not scroll away from there.
    this.setTabStop(this.node.querySelector(".wb-box:last-child .wb-face"));
  }

  private drawBox(box: Box, { x, y, width, height }: Frame): HTMLElement {
    const face = button(
      "wb-face",
      () => this.select(box, face),
      element("span", "wb-label", box.label),
      element("span", "wb-shape", subtitle(box)),
    );
    face.ariaPressed = String(box === this.selected);

    const frame = element("div", "wb-box", face, box.kind === "composed" && this.drawToggle(box));
    frame.dataset.kind = box.kind;
    frame.classList.toggle("wb-open", this.open.has(box.id));
    frame.classList.toggle("wb-backward", box.backward);
    Object.assign(frame.style, {
      left: `${x}px`,
      top: `${y}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
    return frame;
  }

  private drawToggle(box: Box): HTMLElement {
    const isOpen = this.open.has(box.id);
    const toggle = button("wb-toggle", () => this.toggle(box), isOpen ? "−" : "+");
    toggle.ariaExpanded = String(isOpen);
    toggle.ariaLabel = toggle.title = `${isOpen ? "Fold" : "Expand"} ${box.label}`;
    toggle.value = box.id;
    return toggle;
  }

  private select(box: Box, face: HTMLElement): void {
    this.selected = box;
    for (const other of this.node.querySelectorAll(".wb-face")) {
      other.ariaPressed = String(other === face);
    }
    this.onSelect(box);
  }

  private toggle(box: Box): void {
    if (!this.open.delete(box.id)) this.open.add(box.id);
    this.draw();
    const toggle = this.buttons().find((control) => control.value === box.id);
    toggle?.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
    toggle?.focus();
  }

  private press(event: KeyboardEvent): void {
    const move = MOVES[event.key];
    if (move === undefined) return;
    const buttons = this.buttons();
    const next = buttons.indexOf(event.target as HTMLButtonElement) + move;
    buttons[Math.max(0, Math.min(next, buttons.length - 1))]?.focus();
    event.preventDefault();
  }

  private setTabStop(target: EventTarget | null | undefined): void {
    if (!(target instanceof HTMLButtonElement)) return;
    for (const control of this.buttons()) control.tabIndex = control === target ? 0 : -1;
  }

  private buttons(): HTMLButtonElement[] {
    return [...this.node.querySelectorAll("button")];
  }
}
