import { element, muted, vbox } from "../common/dom";
import { formatBrief, formatBytes, formatCount, formatSeconds, plural } from "../common/format";
import { barChart } from "../ui/chart/chart";
import type { Buckets, MetricEntry, MetricValue } from "./inventory";
import { breakable, line } from "./row";

const UNITS = { seconds: formatSeconds, bytes: formatBytes };

/** A line with a metric's total, which unfolds into its series. */
export function metricRow(metric: MetricEntry): HTMLDetailsElement {
  const { name, kind, description, labels, omitted, buckets } = metric;
  const title = element("span", "wb-code", ...breakable(name, /(?=_)/));
  const summary = element("summary", "wb-disclosure", line(title, headline(metric)));
  summary.dataset.key = name;
  const breakdown = vbox(
    "wb-side-breakdown",
    muted(description || `A ${kind}.`),
    ...(buckets ? histogram(metric, buckets) : []),
    ...(labels.length > 0 ? seriesTable(metric) : []),
    omitted > 0 && muted(`and ${formatCount(omitted)} more, none larger`),
  );
  return element("details", "wb-side-metric", summary, breakdown);
}

/** Gauges of different things, such as two losses, have no meaningful sum. */
function headline(metric: MetricEntry): string {
  const count = metric.series.length + metric.omitted;
  if (metric.kind === "gauge" && count > 1) return `${formatCount(count)} series`;
  if (count === 0 || metric.total === null) return describe(metric, null);
  const isTime = metric.kind === "histogram" && metric.unit === "seconds";
  return describe(metric, metric.total) + (isTime ? " in all" : "");
}

function seriesTable(metric: MetricEntry): HTMLElement[] {
  const sizeOf = (figure: MetricValue) => (typeof figure === "number" ? Math.abs(figure) : 0);
  const largest = Math.max(...metric.series.map(({ figure }) => sizeOf(figure)));
  const rows = metric.series.map(({ labels, figure }) => {
    const row = line(element("span", "", labels.join(" · ")), describe(metric, figure));
    row.classList.add("wb-side-series");
    row.style.setProperty("--wb-share", `${(100 * sizeOf(figure)) / (largest || 1)}%`);
    return row;
  });
  return [element("span", "wb-side-labels", metric.labels.join(" · ")), ...rows];
}

/** A bar for each bucket, over the ranges of the first and the last. */
function histogram(metric: MetricEntry, { bounds, counts }: Buckets): HTMLElement[] {
  const count = counts.reduce((sum, each) => sum + each);
  if (count === 0) return [];
  const edges = bounds.map((bound) => format(metric, bound));
  const beyond = `> ${edges.at(-1)}`;
  const { node: chart, bars } = barChart(counts);
  for (const [i, bar] of bars.entries()) {
    bar.title = `${i < edges.length ? `≤ ${edges[i]}` : beyond}: ${formatCount(counts[i] ?? 0)}`;
  }
  chart.role = "img";
  chart.ariaLabel = bars.flatMap(({ title }, i) => (counts[i] ? [title] : [])).join("; ");
  const { unit, total } = metric;
  const mean = unit === "seconds" && typeof total === "number" && format(metric, total / count);
  return [
    chart,
    element("span", "wb-side-line", muted(`≤ ${edges[0]}`), muted(beyond)),
    muted(plural(count, "value") + (mean ? `, mean ${mean}` : "")),
  ];
}

function describe(metric: MetricEntry, figure: MetricValue): string {
  if (figure === null) return "–";
  const text = typeof figure === "number" ? format(metric, figure) : figure;
  return metric.kind === "histogram" && metric.unit !== "seconds" ? `mean ${text}` : text;
}

function format({ unit }: MetricEntry, amount: number): string {
  if (unit) return (amount < 0 ? "-" : "") + UNITS[unit](Math.abs(amount));
  return Number.isSafeInteger(amount) ? formatCount(amount) : formatBrief(amount);
}
