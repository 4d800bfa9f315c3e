import { element, muted } from "../common/dom";
import { formatBrief } from "../common/format";
import { colourOf, css, MINUS_INFINITY, NAN, PLUS_INFINITY, type Rgba } from "./colour";
import { isComplex } from "./elements";
import type { Scale, TensorSnapshot } from "./snapshot";

/** Explains every colour that the tensor's heat map can contain. */
export function legend({ dtype, summary, scale }: TensorSnapshot): HTMLElement {
  const { min, max, nans, infs } = summary;
  const keys: HTMLElement[] = isComplex(dtype) ? [muted("magnitude")] : [];
  if (dtype === "bool")
    keys.push(key(colourOf(0, scale), "False"), key(colourOf(1, scale), "True"));
  else if (min !== null && max !== null) keys.push(ramp(min, max, scale));
  if (nans > 0) keys.push(key(NAN, "NaN"));
  if (infs > 0) keys.push(key(PLUS_INFINITY, "inf"));
  if (infs > 0 && !isComplex(dtype)) keys.push(key(MINUS_INFINITY, "-inf"));
  return element("div", "wb-row wb-legend", ...keys);
}

function key(colour: Rgba, label: string): HTMLElement {
  const swatch = element("span", "wb-swatch");
  swatch.style.background = css(colour);
  return element("span", "wb-key", swatch, label);
}

function ramp(min: number, max: number, scale: Scale): HTMLElement {
  if (min === max) return key(colourOf(min, scale), formatBrief(min));
  const low = Math.max(min, scale.origin - scale.reach);
  const high = Math.min(max, scale.origin + scale.reach);
  const middle = (100 * (scale.origin - low)) / (high - low) || 0;
  const shade = (value: number) => css(colourOf(value, scale));

  const bar = element("span", "wb-swatch wb-ramp");
  bar.style.background = `linear-gradient(90deg, ${shade(low)}, transparent ${middle}%, ${shade(high)})`;
  const end = (limit: number, extreme: number, beyond: string) =>
    (formatBrief(limit) === formatBrief(extreme) ? "" : beyond) + formatBrief(limit);
  return element("span", "wb-key", end(low, min, "≤ "), bar, end(high, max, "≥ "));
}
