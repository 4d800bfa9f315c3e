import { element, legendKey } from "../common/dom";
import { formatCount } from "../common/format";
import type { MonitorSnapshot } from "./snapshot";

/** A key for each kind of mark that the snapshot has. */
export function legend({ curves, layers, frames }: MonitorSnapshot, span: number): HTMLElement[] {
  const isBroken = [...curves, ...layers].some(({ nonfinite }) => nonfinite?.length);
  const hasLayers = layers.length > 0 && frames.length > 0;
  return [
    span > 1 && key("line", `mean of up to ${formatCount(span)} steps`),
    span > 1 && key("band", "their least to greatest"),
    hasLayers && key("line", "sizes, on one log scale for all rows"),
    hasLayers && key("density", "histograms over time, from few elements to many"),
    hasLayers && key("bars", "histogram at this step"),
    isBroken && key("nonfinite", "NaN or inf"),
  ].filter((made) => made !== false);
}

function key(kind: string, meaning: string): HTMLElement {
  const swatch = element("span", `wb-monitor-swatch wb-monitor-${kind}`);
  return legendKey(swatch, meaning);
}
