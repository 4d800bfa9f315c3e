import { element } from "../../common/dom";
import { onGestures } from "../../ui/gestures";
import type { Point, Rect } from "./layout";
import type { Flow } from "./sizes";

export const ZOOM_STEP = 1.25;
const SCALES = { min: 0.05, max: 3 };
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
    this.node.tabIndex = -1; // A click on the background gives it the wheel.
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
    const tallest = Number.parseFloat(getComputedStyle(this.node).maxHeight) || height + 4;
    const whole = Math.min(1, (this.node.clientWidth - 2) / width, (tallest - 4) / height);
    this.fitting = least;
    this.rescale(Math.max(whole, least));
  }

  /** Fits this drawing, and leaves the scale alone as it changes. */
  fitOnce(least: number): void {
    const { fitting } = this;
    this.fit(fitting ?? least);
    this.fitting = fitting;
  }

  /** The window has another size. */
  refit(): void {
    this.resize(this.size.width, this.size.height);
  }

  /** Where a point of the drawing is in the window. */
  onScreen({ x, y }: Point): Point {
    const { x: left, y: top } = this.sight;
    return { x: (x - left) * this.scale, y: (y - top) * this.scale };
  }

  /** Scrolls a point of the drawing to a place in the window, as nearly as it can. */
  pin(point: Point, to: Point): void {
    const { x, y } = this.onScreen(point);
    this.node.scrollBy(x - to.x, y - to.y);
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

  /** The window, in the drawing's own units. */
  get sight(): Rect {
    const { node, extent, scale } = this;
    return {
      x: (node.scrollLeft - extent.offsetLeft) / scale,
      y: (node.scrollTop - extent.offsetTop) / scale,
      width: node.clientWidth / scale,
      height: node.clientHeight / scale,
    };
  }

  get showsAll(): boolean {
    const { scrollWidth, scrollHeight, clientWidth, clientHeight } = this.node;
    return scrollWidth <= clientWidth + MARGIN && scrollHeight <= clientHeight + MARGIN;
  }

  isAtEnd(flow: Flow): boolean {
    const { node } = this;
    return flow === "down"
      ? node.scrollTop + node.clientHeight >= node.scrollHeight - MARGIN
      : node.scrollLeft + node.clientWidth >= node.scrollWidth - MARGIN;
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
function isBackgroundPress({ target, pointerType, offsetX, offsetY }: PointerEvent): boolean {
  const pressed = target as Element;
  // A press on a scrollbar also has the window as its target.
  const isMargin =
    pressed.matches(".wb-diagram") &&
    offsetX < pressed.clientWidth &&
    offsetY < pressed.clientHeight;
  return pointerType === "mouse" && (isMargin || pressed.matches(".wb-canvas > svg, .wb-edge"));
}
