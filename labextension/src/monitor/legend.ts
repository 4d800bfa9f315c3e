import { legendKey, sampleKey } from "../common/dom";
import { formatCount } from "../common/format";
import { lineSample } from "../ui/chart/chart";
import type { MonitorSnapshot } from "./snapshot";
import { rowsOf, type Tab } from "./tabs";

/** A key for each kind of mark that the snapshot has. */
export function legend(snapshot: MonitorSnapshot, span: number, tab: Tab): HTMLElement[] {
  const rows = rowsOf(snapshot, tab);
  const isBroken = [...snapshot.curves, ...rows].some(({ nonfinite }) => nonfinite?.length);
  const hasRows = rows.length > 0 && snapshot.frames.length > 0;
  const lines = tab === "layers" ? "sizes, on one log scale" : "statistics, each on one scale";
  return [
    span > 1 && legendKey(lineSample(), `mean of up to ${formatCount(span)} steps`),
    span > 1 && sampleKey("wb-sample wb-chart-band", "their least to greatest"),
    hasRows && legendKey(lineSample(), `${lines} for all rows`),
    hasRows &&
      sampleKey("wb-sample wb-monitor-density", "histograms over time, from few elements to many"),
    hasRows && sampleKey("wb-sample wb-monitor-bars", "histogram at this step"),
    isBroken && sampleKey("wb-chart-nonfinite", "NaN or inf"),
  ].filter((made) => made !== false);
}
