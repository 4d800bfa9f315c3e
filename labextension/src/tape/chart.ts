import { element, legendKey, muted } from "../common/dom";
import { formatBrief, formatCount, plural } from "../common/format";
import { svg, unitSquare } from "../ui/svg";
import { DERIVATIVES, ORIGINS } from "./labels";
import type { Pass } from "./snapshot";

const MAX_DOTS = 60;
const SNAP_PIXELS = 5;

/** A step that the chart knows something of. `height` runs from 0 to 1. */
interface Mark {
  step: number;
  depth: number;
  height: number;
  text: string;
}

/** The size of the derivative along depth, on a log scale. A click goes to the nearest step. */
export class DerivativeChart {
  readonly node: HTMLElement;
  private readonly plot = element("div", "wb-tape-plot");
  private readonly cursor = element("div", "wb-tape-cursor");
  private readonly readout = element("span", "wb-tape-readout");
  private readonly marks: Mark[];
  private readonly deepest: number;

  constructor({ chart, mode, length }: Pass, onPick: (step: number) => void) {
    const { sizes, zeros, nonfinite, unknown, depths, deepest, stretch = 1 } = chart;
    const mark = (step: number, height: number, text: string) => {
      return { step, depth: depths?.[step] ?? step, height, text };
    };
    const levels = sizes.map(([, size]) => size);
    const [low, high] = [Math.min(...levels), Math.max(...levels)];
    const span = Math.log(high) - Math.log(low);
    const points = sizes.map(([step, size]) =>
      mark(step, span > 0 ? (Math.log(size) - Math.log(low)) / span : 0.5, formatBrief(size)),
    );
    const flat = zeros.map((step) => mark(step, 0, "0"));
    const broken = nonfinite.map((step) => mark(step, 1, "NaN or inf"));
    this.marks = [...broken, ...flat, ...points];
    this.deepest = deepest ?? length - 1;

    const [largest, smallest] = envelope(points, stretch);
    this.plot.append(
      this.cursor,
      unitSquare(
        svg("polygon", { points: this.corners([...largest, ...smallest]) }),
        svg("polyline", { points: this.corners(largest) }),
      ),
      ...(points.length <= MAX_DOTS ? points : []).map((each) => this.dot("size", each)),
      ...flat.map((each) => this.dot("zero", each)),
      ...broken.map((each) => this.dot("nonfinite", each)),
    );
    const legend = element(
      "div",
      "wb-row wb-tape-legend",
      key("size", `${DERIVATIVES[mode]} size (RMS, log scale)`),
      largest.length < points.length && key("band", "its range at about one depth"),
      flat.length > 0 && key("zero", "zero"),
      broken.length > 0 && key("nonfinite", "NaN or inf"),
      unknown > 0 && muted(`not kept at ${plural(unknown, "step")}`),
      this.readout,
    );
    const ends = span > 0 ? [high, low] : levels.slice(0, 1);
    const up = element("div", "wb-tape-axis", ...ends.map((size) => muted(formatBrief(size))));
    const measure = depths ? `depth, in ops from the ${ORIGINS[mode]}` : "earlier steps";
    const labels = ["0", measure, this.deepest > 0 ? formatCount(this.deepest) : ""];
    const along = element("div", "wb-tape-depths", ...labels.map(muted));
    this.node = element("div", "wb-tape-chart", legend, up, this.plot, along);

    this.plot.addEventListener("click", (event) => {
      const nearest = this.markAt(event);
      if (nearest) onPick(nearest.step);
    });
    this.plot.addEventListener("pointermove", (event) => this.read(this.markAt(event)));
    this.plot.addEventListener("pointerleave", () => this.read(undefined));
  }

  point(depth: number): void {
    this.cursor.style.left = `${100 * this.across(depth)}%`;
  }

  private across(depth: number): number {
    return depth / (this.deepest || 1);
  }

  /** Of the marks about as far along as the pointer, the nearest: so a spike is easy to hit. */
  private markAt({ clientX, clientY }: MouseEvent): Mark | undefined {
    const { left, bottom, width, height } = this.plot.getBoundingClientRect();
    const sideways = (mark: Mark) => Math.abs(left + width * this.across(mark.depth) - clientX);
    const distance = (mark: Mark) =>
      Math.hypot(sideways(mark), bottom - height * mark.height - clientY);
    const reach = Math.min(...this.marks.map(sideways)) + SNAP_PIXELS;
    const near = this.marks.filter((mark) => sideways(mark) <= reach);
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }

  private read(mark: Mark | undefined): void {
    this.readout.textContent = mark ? `step ${formatCount(mark.step + 1)}: ${mark.text}` : "";
  }

  private corners(marks: Mark[]): string {
    return marks.map(({ depth, height }) => `${this.across(depth)},${1 - height}`).join(" ");
  }

  private dot(kind: string, { depth, height }: Mark): HTMLElement {
    const made = swatch(kind);
    made.style.left = `${100 * this.across(depth)}%`;
    made.style.bottom = `${100 * height}%`;
    return made;
  }
}

/** The largest mark of each stretch of depths going out, and the smallest coming back. */
function envelope(marks: Mark[], stretch: number): [largest: Mark[], smallest: Mark[]] {
  const place = ({ depth }: Mark) => Math.floor(depth / stretch);
  const lastOfEach = (some: Mark[]) => [...new Map(some.map((m) => [place(m), m])).values()];
  const rising = marks.toSorted((a, b) => place(a) - place(b) || a.height - b.height);
  return [lastOfEach(rising), lastOfEach(rising.toReversed())];
}

function swatch(kind: string): HTMLElement {
  return element("span", `wb-tape-dot wb-tape-dot-${kind}`);
}

function key(kind: string, meaning: string): HTMLElement {
  return legendKey(swatch(kind), meaning);
}
