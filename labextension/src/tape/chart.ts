import { element, muted } from "../common/dom";
import { formatBrief, formatCount, plural } from "../common/format";
import type { Pass } from "./snapshot";
import { DERIVATIVES } from "./words";

const MOST_DOTS = 60;
const SNAP_PIXELS = 5;

/** A step that the chart knows something of. `height` runs from 0 to 1. */
interface Mark {
  step: number;
  height: number;
  text: string;
}

/** The size of the derivative at each step, on a log scale. A click goes to that step. */
export class Chart {
  readonly axis = element("div", "wb-tape-axis");
  readonly plot = element("div", "wb-tape-plot");
  readonly legend = element("div", "wb-row wb-tape-legend");
  private readonly cursor = element("div", "wb-tape-cursor");
  private readonly readout = element("span", "wb-tape-readout");
  private readonly marks: Mark[];

  constructor(
    private readonly pass: Pass,
    onPick: (step: number) => void,
  ) {
    const { sizes, zeros, nonfinite, unknown } = pass.chart;
    const levels = sizes.map(([, size]) => size);
    const [low, high] = [Math.min(...levels), Math.max(...levels)];
    const span = Math.log(high) - Math.log(low);
    const points = sizes.map(([step, size]) => ({
      step,
      height: span > 0 ? (Math.log(size) - Math.log(low)) / span : 0.5,
      text: formatBrief(size),
    }));
    const flat = zeros.map((step) => ({ step, height: 0, text: "0" }));
    const broken = nonfinite.map((step) => ({ step, height: 1, text: "NaN or inf" }));
    this.marks = [...broken, ...flat, ...points];

    const ends = span > 0 ? [high, low] : levels.slice(0, 1);
    this.axis.append(...ends.map((size) => muted(formatBrief(size))));
    this.plot.append(
      this.cursor,
      this.line(points),
      ...(points.length <= MOST_DOTS ? points : []).map((mark) => this.dot("size", mark)),
      ...flat.map((mark) => this.dot("zero", mark)),
      ...broken.map((mark) => this.dot("nonfinite", mark)),
    );
    this.legend.append(key("size", `${DERIVATIVES[pass.mode]} size (RMS, log scale)`));
    if (flat.length > 0) this.legend.append(key("zero", "zero"));
    if (broken.length > 0) this.legend.append(key("nonfinite", "NaN or inf"));
    if (unknown > 0) this.legend.append(muted(`not kept at ${plural(unknown, "step")}`));
    this.legend.append(this.readout);

    this.plot.addEventListener("click", (event) => onPick(this.stepAt(event)));
    this.plot.addEventListener("pointermove", (event) => this.read(this.stepAt(event)));
    this.plot.addEventListener("pointerleave", () => this.readout.replaceChildren());
  }

  point(step: number): void {
    this.cursor.style.left = `${100 * this.across(step)}%`;
  }

  private across(step: number): number {
    return this.pass.length > 1 ? step / (this.pass.length - 1) : 0;
  }

  /** One pixel can be hundreds of steps, so a mark near the pointer wins. */
  private stepAt({ clientX, clientY }: MouseEvent): number {
    const { left, bottom, width, height } = this.plot.getBoundingClientRect();
    const sideways = (mark: Mark) => left + width * this.across(mark.step) - clientX;
    const distance = (mark: Mark) =>
      Math.hypot(sideways(mark), bottom - height * mark.height - clientY);
    const near = this.marks.filter((mark) => Math.abs(sideways(mark)) <= SNAP_PIXELS);
    const share = Math.min(Math.max((clientX - left) / width, 0), 1);
    const [nearest] = near.sort((a, b) => distance(a) - distance(b));
    return nearest?.step ?? Math.round(share * (this.pass.length - 1));
  }

  private read(step: number): void {
    const mark = this.marks.find((mark) => mark.step === step);
    this.readout.textContent = `step ${formatCount(step + 1)}${mark ? `: ${mark.text}` : ""}`;
  }

  private line(points: Mark[]): SVGElement {
    const namespace = "http://www.w3.org/2000/svg";
    const picture = document.createElementNS(namespace, "svg");
    picture.setAttribute("viewBox", "0 0 1 1");
    picture.setAttribute("preserveAspectRatio", "none");
    const line = picture.appendChild(document.createElementNS(namespace, "polyline"));
    const corners = points.map(({ step, height }) => `${this.across(step)},${1 - height}`);
    line.setAttribute("points", corners.join(" "));
    return picture;
  }

  private dot(kind: string, { step, height }: Mark): HTMLElement {
    const made = swatch(kind);
    made.style.left = `${100 * this.across(step)}%`;
    made.style.bottom = `${100 * height}%`;
    return made;
  }
}

function swatch(kind: string): HTMLElement {
  return element("span", `wb-tape-dot wb-tape-dot-${kind}`);
}

function key(kind: string, meaning: string): HTMLElement {
  return element("span", "wb-key", swatch(kind), meaning);
}
