import { element, muted } from "../common/dom";
import { formatBrief, formatCount } from "../common/format";
import type { StepAxis } from "./axis";
import { floatsOf } from "./floats";
import { mark, nonfiniteMarks, type Point, Scale, shape, track } from "./plot";
import type { Curve } from "./snapshot";

const LOG_FROM_RATIO = 100;
const MAX_DOTS = 32;

interface Column {
  index: number;
  mean: number;
  low: number;
  high: number;
}

/** The loss or another number over time: its mean as a line, and its extremes as a band. */
export class CurveChart {
  readonly root: HTMLElement;
  private readonly value = element("span", "wb-monitor-value");
  private readonly detail = element("div", "wb-monitor-caption");
  private readonly columns: Column[];

  constructor(
    private readonly curve: Curve,
    private readonly axis: StepAxis,
  ) {
    const figures = floatsOf(curve.figures);
    this.columns = Array.from({ length: figures.length / 3 }, (_, index) => {
      const [mean = NaN, low = NaN, high = NaN] = figures.slice(3 * index, 3 * index + 3);
      return { index, mean, low, high };
    }).filter(({ mean }) => !Number.isNaN(mean));

    const shown = this.columns.filter(({ index }) => axis.showsColumn(index));
    const broken = curve.nonfinite.filter((column) => axis.showsColumn(column));
    const scale = scaleFor(shown);
    const points = (figure: keyof Column) =>
      shown.map((x): Point => [axis.acrossColumn(x.index), scale.height(x[figure])]);
    const line = points("mean");
    const plot = track(
      shape("band", [...points("high"), ...points("low").reverse()]),
      shape("line", line),
      ...(line.length <= MAX_DOTS ? line : []).map((point) => mark("dot", point)),
      ...nonfiniteMarks(broken, (column) => axis.acrossColumn(column)),
    );
    const ends = line.length > 0 ? [...new Set([scale.high, scale.low])].map(formatBrief) : [];
    if (scale.isLog) ends.splice(1, 0, "log");
    const name = element("span", "wb-monitor-label", curve.name);
    name.title = curve.name;
    this.root = element(
      "div",
      "wb-monitor-chart",
      element("div", "wb-monitor-title", name, this.value),
      element("div", "wb-monitor-axis", ...ends.map(muted)),
      plot,
      this.detail,
    );
  }

  /** Shows the value at a step, or with null the latest. */
  read(step: number | null): void {
    const [value, detail] = step === null ? this.latest() : this.at(step);
    this.value.textContent = value;
    this.detail.textContent = this.detail.title = detail;
  }

  private latest(): [value: string, detail: string] {
    const { step, value } = this.curve.last;
    return [formatBrief(Number(value)), `step ${formatCount(step)}`];
  }

  /** A scalar that is logged now and then keeps its value until the next time. */
  private at(step: number): [value: string, detail: string] {
    const logged = [...this.columns.map(({ index }) => index), ...this.curve.nonfinite];
    const picked = this.axis.columnOf(step);
    const index = Math.max(...logged.filter((i) => i <= picked));
    if (index < 0) return ["–", "not logged yet"];
    const steps = this.axis.nameOf(index);
    const column = this.columns.find((x) => x.index === index);
    if (!column) return ["NaN or inf", steps];
    const { mean, low, high } = column;
    const range = low < high ? `: ${formatBrief(low)} to ${formatBrief(high)}` : "";
    if (this.curve.nonfinite.includes(index)) {
      return ["partly NaN or inf", steps + (range || `: ${formatBrief(mean)}`)];
    }
    return [`${range && "mean "}${formatBrief(mean)}`, steps + range];
  }
}

/** A log scale stops a little under the least mean, or one tiny value would flatten the rest. */
function scaleFor(columns: Column[]): Scale {
  const extremes = columns.flatMap(({ low, high }) => [low, high]);
  const least = Math.min(...columns.map(({ mean }) => mean));
  const isWide = least > 0 && Math.max(...extremes) > least * LOG_FROM_RATIO;
  if (!isWide || Math.min(...extremes) < 0) return new Scale(extremes, false);
  const raised = extremes.map((value) => Math.max(value, least / 10));
  return new Scale(raised, true);
}
