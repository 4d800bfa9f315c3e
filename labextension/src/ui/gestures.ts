/** A press that moves further than this, in pixels, is a drag and not a click. */
const SLOP = 4;
/** A trackpad sends many small turns of the wheel, which add up to one step of zoom. */
const WHEEL_STEP = 50;

export interface Gestures {
  point(event: MouseEvent): void;
  click(event: MouseEvent): void;
  /** Starts a drag, and gives what hears its progress in fractions of the surface. */
  drag(): (down: number, right: number) => void;
  magnify(factor: number): void;
}

/** The wheel zooms only with Ctrl or Command, as a pinch does: otherwise it is the page's. */
export function listen(surface: HTMLElement, on: Gestures): void {
  let press: { x: number; y: number; move: ReturnType<Gestures["drag"]> | null } | null = null;
  let turned = 0;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, y: event.clientY, move: null };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!press || event.buttons !== 1) return on.point(event);
    const [down, right] = [event.clientY - press.y, event.clientX - press.x];
    if (Math.hypot(down, right) > SLOP) press.move ??= on.drag();
    press.move?.(down / surface.offsetHeight, right / surface.offsetWidth);
  });
  // The browser sends no "click" if the mark that was pressed has been drawn anew since.
  surface.addEventListener("mouseup", (event) => {
    if (press && !press.move) on.click(event);
    press = null;
  });
  surface.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      turned += event.deltaY;
      if (Math.abs(turned) < WHEEL_STEP) return;
      on.point(event);
      on.magnify(turned < 0 ? 2 : 1 / 2);
      turned = 0;
    },
    { passive: false },
  );
}
