import { legendKey, sampleKey } from "../common/dom";
import { formatCount } from "../common/format";
import { lineSample } from "../ui/chart/chart";
import type { MonitorSnapshot } from "./snapshot";

/** A key for each kind of mark that the snapshot has. */
export function legend({ curves, layers, frames }: MonitorSnapshot, span: number): HTMLElement[] {
  const isBroken = [...curves, ...layers].some(({ nonfinite }) => nonfinite?.length);
  const hasLayers = layers.length > 0 && frames.length > 0;
  return [
    span > 1 && legendKey(lineSample(), `mean of up to ${formatCount(span)} steps`),
    span > 1 && sampleKey("wb-sample wb-chart-band", "their least to greatest"),
    hasLayers && legendKey(lineSample(), "sizes, on one log scale for all rows"),
    hasLayers &&
      sampleKey("wb-sample wb-monitor-density", "histograms over time, from few elements to many"),
    hasLayers && sampleKey("wb-sample wb-monitor-bars", "histogram at this step"),
    isBroken && sampleKey("wb-chart-nonfinite", "NaN or inf"),
  ].filter((made) => made !== false);
}
