import { element } from "../common/dom";
import { formatBrief, formatCount } from "../common/format";
import { axisLabels, type Point } from "../ui/chart/chart";
import { type Extent, extentOf, linearScale, logScale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";
import { floatsOf } from "./floats";
import type { Curve } from "./snapshot";
import { Track } from "./track";

const LOG_FROM_RATIO = 100;
const MAX_DOTS = 32;

type Texts = [value: string, detail: string];

interface Column {
  index: number;
  mean: number;
  low: number;
  high: number;
}

/** The loss or another number over time: its mean as a line, and its extremes as a band. */
export function curveChart(curve: Curve, axis: StepAxis) {
  const columns = finiteColumns(curve);
  const shown = columns.filter(({ index }) => axis.showsColumn(index));
  const broken = curve.nonfinite.filter((column) => axis.showsColumn(column));
  const { extent, isLog } = scaleOf(shown);
  const track = new Track(axis, isLog ? logScale(extent) : linearScale(extent));
  const points = (statistic: keyof Column) =>
    shown.map((column): Point => [axis.middleOf(column.index), column[statistic]]);
  track.band(points("high"), points("low"));
  track.line(points("mean"));
  if (shown.length <= MAX_DOTS) track.dots(points("mean"));
  track.nonfinite(broken, (column) => axis.middleOf(column));

  const ends = shown.length > 0 ? [...new Set(extent.toReversed())].map(formatBrief) : [];
  if (isLog) ends.splice(1, 0, "log");
  const name = element("span", "wb-ellipsis", curve.name);
  name.title = curve.name;
  const value = element("span", "wb-monitor-value");
  const title = element("div", "wb-monitor-title", name, value);
  const caption = element("div", "wb-ellipsis wb-monitor-caption");
  return {
    node: element("div", "wb-monitor-chart", title, axisLabels("y", ends), track.node, caption),
    /** Shows the value at a step, or with null the latest. */
    read(step: number | null): void {
      const [text, detail] = step === null ? latest(curve) : valueAt(step, curve, columns, axis);
      value.textContent = text;
      caption.textContent = caption.title = detail;
    },
  };
}

function finiteColumns({ figures }: Curve): Column[] {
  const triples = floatsOf(figures);
  return Array.from({ length: triples.length / 3 }, (_, index) => {
    const [mean = NaN, low = NaN, high = NaN] = triples.slice(3 * index, 3 * index + 3);
    return { index, mean, low, high };
  }).filter(({ mean }) => !Number.isNaN(mean));
}

function latest({ last }: Curve): Texts {
  return [formatBrief(Number(last.value)), `step ${formatCount(last.step)}`];
}

/** A scalar that is logged now and then keeps its value until the next time. */
function valueAt(step: number, curve: Curve, columns: Column[], axis: StepAxis): Texts {
  const logged = [...columns.map(({ index }) => index), ...curve.nonfinite];
  const picked = axis.columnOf(step);
  const index = Math.max(...logged.filter((i) => i <= picked));
  if (index < 0) return ["–", "not logged yet"];
  const steps = axis.nameOf(index);
  const column = columns.find((x) => x.index === index);
  if (!column) return ["NaN or inf", steps];
  const { mean, low, high } = column;
  const range = low < high ? `: ${formatBrief(low)} to ${formatBrief(high)}` : "";
  if (curve.nonfinite.includes(index)) {
    return ["partly NaN or inf", steps + (range || `: ${formatBrief(mean)}`)];
  }
  return [`${range && "mean "}${formatBrief(mean)}`, steps + range];
}

/** A log scale stops a little under the least mean, or one tiny value would flatten the rest. */
function scaleOf(columns: Column[]): { extent: Extent; isLog: boolean } {
  const [low, high] = extentOf(columns.flatMap(({ low, high }) => [low, high]));
  const least = Math.min(...columns.map(({ mean }) => mean));
  const isLog = least > 0 && high > least * LOG_FROM_RATIO && low >= 0;
  return { extent: [isLog ? Math.max(low, least / 10) : low, high], isLog };
}
