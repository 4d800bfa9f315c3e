import { boxBadge, findingsAt } from "../findings";
import type { Box, Graph } from "../snapshot";
import { type BoxActions, drawBox } from "./box";
import type { Colouring } from "./colouring";
import { drawEdges } from "./edges";
import { arrange, boundsOf, type Edge, type Rect } from "./layout";
import { type Direction, trace } from "./trace";
import { Viewport } from "./viewport";

const MOVES: Record<string, number> = {
  ArrowLeft: -1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowDown: 1,
  Home: -Infinity,
  End: Infinity,
};
const CONTROLS = "button, input";

/** How the boxes look, apart from where they are. */
export interface Marks {
  selected: string | null;
  tracing: Direction | null;
  colouring: Colouring | null;
  matches: (box: Box) => boolean;
}

/** The boxes and their edges. It is one stop for the Tab key, and the arrows move within it. */
export class Diagram {
  readonly viewport = new Viewport(() => this.slideHeadings());
  readonly node = this.viewport.node;
  private drawn = new Map<string, { box: Box; frame: Rect; node: HTMLElement }>();
  private paths = new Map<Edge, SVGElement>();
  private pressed = false;
  private postponed: (() => void) | null = null;

  /** `onSight` is called once the diagram is on the page, since scrolling has to wait until then. */
  constructor(
    private readonly actions: BoxActions,
    onSight: () => void,
  ) {
    this.node.role = "group";
    this.node.ariaLabel = "Graph. The arrow keys move between its boxes.";
    this.node.addEventListener("keydown", (event) => this.press(event));
    this.node.addEventListener("focusin", ({ target }) => this.setTabStop(target));
    this.node.addEventListener("pointerdown", () => this.holdStill());
    const observer = new ResizeObserver(() => {
      if (this.node.clientWidth === 0) return;
      observer.disconnect();
      onSight();
    });
    observer.observe(this.node);
  }

  /** The boxes in sight that are not frames around others. */
  get boxes(): Box[] {
    const closed = [...this.drawn.values()].filter(({ node }) => !node.matches(".wb-open"));
    return closed.map(({ box }) => box);
  }

  /** Runs a redraw, but not between a press and its click, which would then miss its box. */
  whenStill(redraw: () => void): void {
    if (this.pressed) this.postponed = redraw;
    else redraw();
  }

  draw(graph: Graph, open: ReadonlySet<string>): void {
    const { boxes } = graph;
    const restoreFocus = this.rememberFocus();
    this.node.hidden = boxes.length === 0;
    if (boxes.length === 0) return;
    const layout = arrange(boxes, open);
    const [svg, paths] = drawEdges(layout);
    const operands = new Set(layout.edges.filter((edge) => edge.fails).map((edge) => edge.from));
    this.paths = paths;
    this.drawn = new Map();
    for (const [box, frame] of layout.frames) {
      const node = drawBox(box, open.has(box.id), this.actions);
      node.classList.toggle("wb-operand", operands.has(box));
      for (const badge of open.has(box.id) ? [] : boxBadge(findingsAt(box, graph))) {
        node.appendChild(badge).addEventListener("click", () => this.actions.select(box));
      }
      Object.assign(node.style, {
        left: `${frame.x}px`,
        top: `${frame.y}px`,
        width: `${frame.width}px`,
        height: `${frame.height}px`,
      });
      this.drawn.set(box.id, { box, frame, node });
    }
    this.viewport.canvas.replaceChildren(svg, ...[...this.drawn.values()].map(({ node }) => node));
    this.viewport.resize(layout.width, layout.height);
    // The diagram opens at its end, and tabbing into it should not scroll away from there.
    this.setTabStop(this.node.querySelector(".wb-box:last-child .wb-face"));
    restoreFocus();
  }

  mark({ selected, tracing, colouring, matches }: Marks): void {
    const lit = tracing && selected && this.traced(selected, tracing);
    const isDim = (box: Box) => Boolean(lit && !lit.has(box.id));
    for (const { box, node } of this.drawn.values()) {
      const isFrame = node.matches(".wb-open");
      node.querySelector(".wb-face")?.setAttribute("aria-pressed", String(box.id === selected));
      node.classList.toggle("wb-dim", !isFrame && isDim(box));
      node.classList.toggle("wb-match", matches(box));
      node.style.backgroundColor = colouring && !isFrame ? colouring.fill(box) : "";
      node.classList.toggle("wb-coloured", colouring !== null && !isFrame);
      node.title = isFrame ? "" : (colouring?.describe(box) ?? "");
    }
    for (const [{ from, to }, path] of this.paths) {
      path.classList.toggle("wb-dim", isDim(from) || isDim(to));
    }
  }

  /** With no id, the last box: the top left corner of a large graph may well be blank. */
  bringIntoSight(id?: string): void {
    const found = id === undefined ? [...this.drawn.values()].at(-1) : this.drawn.get(id);
    if (found) this.viewport.bringIntoSight(found.frame);
  }

  centre(boxes: Box[]): void {
    const frames = boxes.flatMap(({ id }) => this.drawn.get(id)?.frame ?? []);
    if (frames.length > 0) this.viewport.centre(boundsOf(frames));
  }

  /** A wide frame's heading names it and folds it, so it slides along to stay in sight. */
  private slideHeadings(): void {
    const { left } = this.viewport;
    for (const { frame, node } of this.drawn.values()) {
      if (!node.matches(".wb-open")) continue;
      node.style.setProperty("--wb-scrolled-past", `${Math.max(left - frame.x, 0)}px`);
    }
  }

  /** An open group is traced from all of its parts. */
  private traced(id: string, direction: Direction): Set<string> | null {
    const starts = new Set([id]);
    const within = (box?: Box): boolean =>
      box?.parent != null && (box.parent === id || within(this.drawn.get(box.parent)?.box));
    for (const { box } of this.drawn.values()) if (within(box)) starts.add(box.id);
    return this.drawn.has(id) ? trace([...this.paths.keys()], starts, direction) : null;
  }

  private holdStill(): void {
    const done = new AbortController();
    const release = () => {
      done.abort();
      this.pressed = false;
      setTimeout(() => {
        this.postponed?.();
        this.postponed = null;
      });
    };
    this.pressed = true;
    for (const end of ["pointerup", "pointercancel"]) {
      window.addEventListener(end, release, { capture: true, signal: done.signal });
    }
  }

  /** Gives a function that puts the focus, and any half-typed text, on the same control redrawn. */
  private rememberFocus(): () => void {
    const old = document.activeElement;
    const holder = [...this.drawn.values()].find(({ node }) => node.contains(old));
    return () => {
      const controls = holder && this.drawn.get(holder.box.id)?.node.querySelectorAll(CONTROLS);
      const same = [...(controls ?? [])].find(
        (x) =>
          x.className === old?.className &&
          (!x.matches(".wb-turn") || x.ariaLabel === old.ariaLabel),
      );
      if (same instanceof HTMLElement) same.focus({ preventScroll: true });
      const unturned = holder && this.drawn.get(holder.box.id)?.box.step === holder.box.step;
      if (unturned && same instanceof HTMLInputElement && old instanceof HTMLInputElement) {
        same.value = old.value;
      }
    };
  }

  private press(event: KeyboardEvent): void {
    const move = MOVES[event.key];
    const typing = event.target instanceof HTMLInputElement && !/Up|Down/.test(event.key);
    if (move === undefined || typing) return;
    const controls = this.controls();
    const next = controls.indexOf(event.target as HTMLElement) + move;
    controls[Math.max(0, Math.min(next, controls.length - 1))]?.focus();
    event.preventDefault();
  }

  private setTabStop(target: EventTarget | null): void {
    if (!(target instanceof HTMLElement && target.matches(CONTROLS))) return;
    for (const control of this.controls()) control.tabIndex = control === target ? 0 : -1;
  }

  private controls(): HTMLElement[] {
    return [...this.node.querySelectorAll<HTMLElement>(CONTROLS)];
  }
}
