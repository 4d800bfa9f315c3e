/** Copies what the page has drawn into an SVG file that needs no style sheet. */

import { element } from "../../common/dom";
import { svg } from "../../ui/svg";
import type { Rect } from "./layout";

const LEGEND_GAP = 8;
// The controls, which would do nothing in a file.
const LEFT_OUT = ".wb-toggle, .wb-turn, .wb-focus";
// XML cannot hold these at all.
const ILLEGAL = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** The whole of `canvas`, however it is zoomed or scrolled, with the legend beneath it. */
export function svgOf(canvas: HTMLElement, legend: HTMLElement, title: string): string {
  const { offsetWidth, offsetHeight } = canvas;
  const drawing = new Copier(canvas, canvas.getBoundingClientRect().width / offsetWidth);
  const keys = new Copier(legend, 1);
  const ends = [...legend.children].map((key) => keys.rectOf(key.getBoundingClientRect()));
  const width = Math.max(offsetWidth, ...ends.map(({ x, width }) => x + width + 2 * LEGEND_GAP));
  const height = offsetHeight + legend.offsetHeight + LEGEND_GAP;
  const paper = getComputedStyle(canvas.closest(".wb-diagram") ?? canvas).backgroundColor;
  // Headings slide along to stay in the window, and a file has none.
  canvas.classList.add("wb-unscrolled");
  const shapes = drawing.all();
  canvas.classList.remove("wb-unscrolled");
  const file = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("title", {}, title.replace(ILLEGAL, "\ufffd")),
    svg("rect", { width, height, fill: plain(paper) }),
    svg("g", { transform: `translate(${(width - offsetWidth) / 2} 0)` }, ...shapes),
    svg("g", { transform: `translate(${LEGEND_GAP} ${offsetHeight})` }, ...keys.all()),
  );
  return new XMLSerializer().serializeToString(file);
}

export function download(text: string, name: string, type: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(element("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

class Copier {
  private readonly origin: DOMRect;

  constructor(
    private readonly root: HTMLElement,
    private readonly scale: number,
  ) {
    this.origin = root.getBoundingClientRect();
  }

  all(): SVGElement[] {
    return [...this.root.childNodes].flatMap((node) => this.copy(node));
  }

  rectOf({ x, y, width, height }: DOMRect): Rect {
    const unzoomed = (length: number) => +(length / this.scale).toFixed(1);
    return {
      x: unzoomed(x - this.origin.x),
      y: unzoomed(y - this.origin.y),
      width: unzoomed(width),
      height: unzoomed(height),
    };
  }

  private copy(node: Node): SVGElement[] {
    if (node instanceof Text) return this.text(node);
    if (!(node instanceof Element) || node.matches(LEFT_OUT)) return [];
    const style = getComputedStyle(node);
    const rect = this.rectOf(node.getBoundingClientRect());
    if (node instanceof SVGSVGElement) {
      const lines = [...node.children].map(strokeOf);
      return [svg("g", { transform: `translate(${rect.x} ${rect.y})` }, ...lines)];
    }
    if (node instanceof HTMLCanvasElement) {
      const stretched = { preserveAspectRatio: "none", style: "image-rendering:pixelated" };
      return [svg("image", { ...rect, ...stretched, href: node.toDataURL() })];
    }
    const parts = [
      ...shapesOf(node, rect, style),
      ...[...node.childNodes].flatMap((x) => this.copy(x)),
    ];
    if (node instanceof HTMLInputElement) parts.push(textOf(node.value, rect, style));
    return style.opacity === "1" ? parts : [svg("g", { opacity: style.opacity }, ...parts)];
  }

  private text(node: Text): SVGElement[] {
    const parent = node.parentElement as Element;
    const range = new Range();
    range.selectNodeContents(node);
    const rect = this.rectOf(range.getBoundingClientRect());
    if (node.data.trim() === "" || rect.width === 0) return [];
    // The page cuts a long label short, and so must the file.
    const line = this.rectOf((parent.closest(".wb-face > *") ?? parent).getBoundingClientRect());
    const share = (line.x + line.width + 1 - rect.x) / rect.width;
    const letters = [...node.data];
    const kept = Math.floor(letters.length * share) - 1;
    if (share < 1 && kept < 0) return [];
    const text = share < 1 ? `${letters.slice(0, kept).join("")}…` : node.data;
    return [
      textOf(text, { ...rect, width: rect.width * Math.min(share, 1) }, getComputedStyle(parent)),
    ];
  }
}

function textOf(text: string, { x, y, width, height }: Rect, style: CSSStyleDeclaration) {
  const attributes = {
    x: +(x + width / 2).toFixed(1),
    y: +(y + height / 2 + Number.parseFloat(style.fontSize) * 0.35).toFixed(1),
    fill: plain(style.color),
    "text-anchor": "middle",
    "font-family": style.fontFamily,
    "font-size": style.fontSize,
    "font-weight": style.fontWeight,
    style: "white-space:pre",
  };
  return svg("text", attributes, text.replace(ILLEGAL, "\ufffd"));
}

function shapesOf(node: Element, rect: Rect, style: CSSStyleDeclaration): SVGElement[] {
  const border = Number.parseFloat(style.borderTopWidth);
  const paint = {
    rx: Math.min(Number.parseFloat(style.borderTopLeftRadius), rect.height / 2),
    fill: plain(style.backgroundColor),
    stroke: border > 0 ? plain(style.borderTopColor) : "none",
    "stroke-width": Math.max(border, 1),
    ...(style.borderTopStyle === "dashed" && { "stroke-dasharray": "3 2" }),
  };
  const stops = style.backgroundImage.match(/(rgba?|color)\([^)]*\)/g);
  if (stops) {
    const id = `ramp-${Math.round(rect.x)}-${Math.round(rect.y)}`;
    const marks = stops.map((colour, i) =>
      svg("stop", { offset: i / (stops.length - 1), "stop-color": plain(colour, "transparent") }),
    );
    return [
      svg("linearGradient", { id }, ...marks),
      svg("rect", { ...rect, ...paint, fill: `url(#${id})` }),
    ];
  }
  if (paint.fill === "none" && paint.stroke === "none") return [];
  const offsets = node.matches('[data-kind="repeat"]:not(.wb-open)') ? [6, 3, 0] : [0];
  return offsets.map((by) => svg("rect", { ...rect, x: rect.x + by, y: rect.y + by, ...paint }));
}

function strokeOf(line: Element): SVGElement {
  const { stroke, strokeWidth, opacity } = getComputedStyle(line);
  const made = line.cloneNode() as SVGElement;
  made.removeAttribute("class");
  const paint = { fill: "none", stroke: plain(stroke), "stroke-width": strokeWidth, opacity };
  for (const [name, value] of Object.entries(paint)) made.setAttribute(name, value);
  made.setAttribute("stroke-linecap", "round");
  return made;
}

/** A computed colour as drawing programs read it. They do not know `color(srgb …)`. */
export function plain(colour: string, clear = "none"): string {
  const [red, green, blue, alpha = 1] = (colour.match(/\d*\.?\d+(e-\d+)?/g) ?? []).map(Number);
  if (blue === undefined || alpha === 0) return clear;
  const full = colour.startsWith("color(") ? 255 : 1;
  const channels = [red, green, blue].map((channel = 0) => Math.round(channel * full)).join(",");
  return alpha === 1 ? `rgb(${channels})` : `rgba(${channels},${+alpha.toFixed(3)})`;
}
