/** The gestures and keys that pan and zoom, which are the same in every view. */

/** A press that moves further than this, in pixels, is a drag and not a click. */
const SLOP = 4;
/** How many of a wheel's pixels make a notch. A trackpad sends many small parts of one. */
const NOTCH = 50;

const ARROWS: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};
const ZOOM_KEYS: Record<string, number> = { "+": 2, "=": 2, "-": 1 / 2 };

/** It is told how many pixels the pointer has come from where it was pressed. */
export type Drag = (down: number, right: number) => void;

export interface Gestures {
  /** Whether a press or a turn of the wheel is meant for this. Without it, all are. */
  accepts?(event: PointerEvent | WheelEvent): boolean;
  /** Positive notches zoom in. */
  wheel(notches: number, event: WheelEvent): void;
  /** Starts a drag: at once, unless the press may yet be a click. */
  drag(event: PointerEvent): Drag;
  click?(event: MouseEvent): void;
  point?(event: MouseEvent): void;
  release?(): void;
}

/** The wheel zooms only with Ctrl or Command, as a pinch does: otherwise it is the page's. */
export function onGestures(surface: HTMLElement, on: Gestures): void {
  let press: { x: number; y: number; drag: Drag | null } | null = null;

  surface.addEventListener("pointerdown", (event) => {
    press = null;
    if (event.button !== 0 || on.accepts?.(event) === false) return;
    surface.setPointerCapture(event.pointerId);
    press = { x: event.clientX, y: event.clientY, drag: on.click ? null : on.drag(event) };
  });
  surface.addEventListener("pointermove", (event) => {
    if (!press || event.buttons !== 1) return on.point?.(event);
    const [down, right] = [event.clientY - press.y, event.clientX - press.x];
    if (Math.hypot(down, right) > SLOP) press.drag ??= on.drag(event);
    press.drag?.(down, right);
  });
  // The browser sends no "click" if the mark that was pressed has been drawn anew since.
  surface.addEventListener("mouseup", (event) => {
    if (press && !press.drag) on.click?.(event);
    press = null;
  });
  surface.addEventListener("pointercancel", () => {
    press = null;
  });
  surface.addEventListener("lostpointercapture", ({ target }) => {
    if (target === surface) on.release?.();
  });
  const turn = (event: WheelEvent) => {
    if (!(event.ctrlKey || event.metaKey) || on.accepts?.(event) === false) return;
    event.preventDefault();
    on.point?.(event);
    on.wheel(-event.deltaY / NOTCH, event);
  };
  surface.addEventListener("wheel", turn, { passive: false });
}

/** For a view whose every zoom is a request: small turns add up, and a notch doubles or halves. */
export function inSteps(zoom: (factor: number) => void): (notches: number) => void {
  let turned = 0;
  return (notches) => {
    turned += notches;
    if (Math.abs(turned) < 1) return;
    zoom(2 ** Math.sign(turned));
    turned = 0;
  };
}

export interface Keys {
  /** An arrow. */
  step(down: number, right: number): void;
  /** An arrow with Shift. */
  pan(down: number, right: number): void;
  /** Plus or minus. */
  zoom(factor: number): void;
  /** Home. */
  fit(): void;
  /** Enter. With Shift it is the notebook's, which runs the cell. */
  activate(): void;
}

/** Makes a surface a stop for the Tab key, with keys of its own. */
export function onKeys(surface: HTMLElement, label: string, on: Keys): void {
  Object.assign(surface, { tabIndex: 0, role: "application", ariaLabel: label });
  surface.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (factor) on.zoom(factor);
    else if (arrow && event.shiftKey) on.pan(...arrow);
    else if (arrow) on.step(...arrow);
    else if (event.key === "Home") on.fit();
    else if (event.key === "Enter" && !event.shiftKey) on.activate();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
