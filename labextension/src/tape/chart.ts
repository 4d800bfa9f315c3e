import { element, hbox, muted, sampleKey } from "../common/dom";
import { formatBrief, formatCount, plural } from "../common/format";
import { axisLabels, Chart, type Point } from "../ui/chart/chart";
import { extentOf, linearScale, logScale } from "../ui/chart/scale";
import { DERIVATIVES, ORIGINS } from "./labels";
import type { PassOutline } from "./snapshot";

const MAX_DOTS = 60;
const SNAP_PIXELS = 5;
const ZERO = "wb-chart-dot wb-tape-zero";

/** A step that the chart knows something of. A NaN counts as an infinite size. */
interface Mark {
  step: number;
  depth: number;
  size: number;
}

/** The size of the derivative along depth, on a log scale. A click goes to the nearest step. */
export class DerivativeChart {
  readonly node: HTMLElement;
  private readonly chart: Chart;
  private readonly cursor: HTMLElement;
  private readonly readout = element("span", "wb-tape-readout");
  private readonly marks: Mark[];

  constructor(pass: PassOutline, onPick: (step: number) => void) {
    const { sizes, zeros, nonfinite, unknown, depths, stretch = 1 } = pass.chart;
    const deepest = pass.chart.deepest ?? pass.length - 1;
    const mark = (step: number, size: number) => ({ step, depth: depths?.[step] ?? step, size });
    const sized = sizes.map(([step, size]) => mark(step, size));
    const flat = zeros.map((step) => mark(step, 0));
    const broken = nonfinite.map((step) => mark(step, Infinity));
    this.marks = [...broken, ...flat, ...sized];

    const extent = extentOf(sized.map(({ size }) => size));
    const chart = new Chart("wb-tape-plot", linearScale([0, deepest || 1]), logScale(extent));
    const [largest, smallest] = envelope(sized, stretch);
    this.chart = chart;
    this.cursor = chart.mark("wb-chart-cursor", 0);
    chart.band(largest, smallest);
    chart.line(largest);
    if (sized.length <= MAX_DOTS) this.dots("wb-chart-dot", sized);
    this.dots(ZERO, flat);
    this.dots("wb-chart-nonfinite", broken);

    const legend = hbox(
      "",
      sampleKey("wb-chart-dot", `${DERIVATIVES[pass.mode]} size (RMS, log scale)`),
      largest.length < sized.length &&
        sampleKey("wb-sample wb-chart-band", "its range at about one depth"),
      flat.length > 0 && sampleKey(ZERO, "zero"),
      broken.length > 0 && sampleKey("wb-chart-nonfinite", "NaN or inf"),
      unknown > 0 && muted(`not kept at ${plural(unknown, "step")}`),
      this.readout,
    );
    const ends = sized.length > 0 ? [...new Set(extent.toReversed())] : [];
    const measure = depths ? `depth, in ops from the ${ORIGINS[pass.mode]}` : "earlier steps";
    const framed = chart.withAxes(
      axisLabels("y", ends.map(formatBrief), "wb-tape-axis"),
      axisLabels("x", ["0", measure, deepest > 0 ? formatCount(deepest) : ""], "wb-tape-depths"),
    );
    this.node = element("div", "", legend, framed);

    chart.node.addEventListener("click", (event) => {
      const nearest = this.markAt(event);
      if (nearest) onPick(nearest.step);
    });
    chart.node.addEventListener("pointermove", (event) => this.read(this.markAt(event)));
    chart.node.addEventListener("pointerleave", () => this.read(undefined));
  }

  point(depth: number): void {
    this.chart.move(this.cursor, depth);
  }

  private dots(className: string, marks: Mark[]): void {
    for (const { depth, size } of marks) this.chart.mark(className, depth, size);
  }

  /** Of the marks about as far along as the pointer, the nearest: so a spike is easy to hit. */
  private markAt({ clientX, clientY }: MouseEvent): Mark | undefined {
    const { chart } = this;
    const { left, bottom, width, height } = chart.node.getBoundingClientRect();
    const sideways = (mark: Mark) => Math.abs(left + width * chart.x(mark.depth) - clientX);
    const distance = (mark: Mark) =>
      Math.hypot(sideways(mark), bottom - height * chart.height(mark.size) - clientY);
    const reach = Math.min(...this.marks.map(sideways)) + SNAP_PIXELS;
    const near = this.marks.filter((mark) => sideways(mark) <= reach);
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }

  private read(mark: Mark | undefined): void {
    const size = mark && mark.size < Infinity ? formatBrief(mark.size) : "NaN or inf";
    this.readout.textContent = mark ? `step ${formatCount(mark.step + 1)}: ${size}` : "";
  }
}

/** The largest and the smallest mark of each stretch of depths. */
function envelope(marks: Mark[], stretch: number): [largest: Point[], smallest: Point[]] {
  const place = ({ depth }: Mark) => Math.floor(depth / stretch);
  const lastOfEach = (some: Mark[]) => [
    ...new Map(
      some.map((mark): [number, Point] => [place(mark), [mark.depth, mark.size]]),
    ).values(),
  ];
  const rising = marks.toSorted((a, b) => place(a) - place(b) || a.size - b.size);
  return [lastOfEach(rising), lastOfEach(rising.toReversed()).reverse()];
}
