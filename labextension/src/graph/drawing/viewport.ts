import { element } from "../../common/dom";
import { onGestures } from "../../ui/gestures";
import type { Point, Rect } from "./layout";

export const ZOOM_STEP = 1.25;
const SCALES = { min: 0.05, max: 3 };
const TALLEST = 560;
const MARGIN = 24;

/** A window on a drawing, which zooms and pans. A plain wheel is left to scroll. */
export class Viewport {
  readonly canvas = element("div", "wb-canvas");
  private readonly extent = element("div", "wb-extent", this.canvas);
  readonly node = element("div", "wb-diagram", this.extent);
  private size = { width: 0, height: 0 };
  private scale = 1;
  /** While it fits each drawing, the least scale that it goes to. */
  private fitting: number | null = null;

  /** `onMove` is called whenever another part of the drawing may have come into sight. */
  constructor(private readonly onMove: () => void) {
    this.node.style.maxHeight = `${TALLEST}px`;
    this.node.addEventListener("scroll", onMove);
    onGestures(this.node, {
      accepts: (event) => event instanceof WheelEvent || isBackgroundPress(event),
      wheel: (notches, { clientX: x, clientY: y }) =>
        this.zoom(ZOOM_STEP ** Math.max(-1, Math.min(notches, 1)), { x, y }),
      drag: () => {
        const { scrollLeft, scrollTop } = this.node;
        return (down, right) => this.node.scrollTo(scrollLeft - right, scrollTop - down);
      },
    });
  }

  resize(width: number, height: number): void {
    this.size = { width, height };
    if (this.fitting !== null) this.fit(this.fitting);
    else this.rescale(this.scale);
  }

  /** Shows the whole drawing, and goes on doing so as it changes, until the next zoom. */
  fit(least = 0): void {
    const { width, height } = this.size;
    const whole = Math.min(1, (this.node.offsetWidth - 4) / width, (TALLEST - 4) / height);
    this.fitting = least;
    this.rescale(Math.max(whole, least));
  }

  /** Keeps the point under `anchor` still, or else the middle. */
  zoom(factor: number, anchor?: Point): void {
    const window = this.node.getBoundingClientRect();
    const { x, y } = anchor ?? { x: window.x + window.width / 2, y: window.y + window.height / 2 };
    const [before, old] = [this.extent.getBoundingClientRect(), this.scale];
    this.fitting = null;
    this.rescale(Math.max(SCALES.min, Math.min(old * factor, SCALES.max)));
    const [after, growth] = [this.extent.getBoundingClientRect(), this.scale / old];
    this.node.scrollBy(
      after.x + (x - before.x) * growth - x,
      after.y + (y - before.y) * growth - y,
    );
  }

  /** Scrolls no further than it must, and never scrolls the page. The top left corner wins. */
  bringIntoSight({ x, y, width, height }: Rect): void {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.node;
    const nearest = (now: number, room: number, start: number, length: number) =>
      Math.min(
        start * this.scale - MARGIN,
        Math.max(now, (start + length) * this.scale + MARGIN - room),
      );
    this.node.scrollTo(
      nearest(scrollLeft, clientWidth, x, width),
      nearest(scrollTop, clientHeight, y, height),
    );
  }

  /** Of what is too large for the window, it shows the top left corner. */
  centre(rect: Rect): void {
    const { clientWidth, clientHeight } = this.node;
    this.node.scrollTo(
      (rect.x + rect.width / 2) * this.scale - clientWidth / 2,
      (rect.y + rect.height / 2) * this.scale - clientHeight / 2,
    );
    this.bringIntoSight(rect);
  }

  /** Where the window's left edge is in the drawing. */
  get left(): number {
    return this.node.scrollLeft / this.scale;
  }

  get isAtEnd(): boolean {
    return this.node.scrollLeft + this.node.clientWidth >= this.node.scrollWidth - MARGIN;
  }

  private rescale(scale: number): void {
    this.scale = scale;
    this.canvas.style.transform = `scale(${scale})`;
    this.extent.style.width = `${this.size.width * scale}px`;
    this.extent.style.height = `${this.size.height * scale}px`;
    this.onMove();
  }
}

/** A finger pans by scrolling, so only a mouse drags. */
function isBackgroundPress({ target, pointerType }: PointerEvent): boolean {
  return pointerType === "mouse" && (target as Element).matches("svg, .wb-edge");
}
