import { css, MINUS_INFINITY, NAN, PLUS_INFINITY, type Rgba } from "../common/colours";
import { element, muted } from "../common/dom";
import { formatBrief } from "../common/format";
import { colourOf, fraction, imageRange, type Palette, shade } from "./colour";
import { isComplex } from "./elements";
import type { Frame } from "./frame";
import type { Look } from "./look";
import type { TensorSnapshot } from "./snapshot";

const CHANNELS = ["red", "green", "blue", "opacity"];

/** Explains every colour that a frame can contain. */
export function legend({ summary }: TensorSnapshot, frame: Frame, look: Look): HTMLElement[] {
  const complex = isComplex(look.dtype);
  const keys = complex ? [muted("magnitude")] : [];
  if (summary.min !== null) keys.push(...finiteKeys(frame, look));
  if (summary.nans > 0) keys.push(key(NAN, "NaN"));
  if (summary.infs > 0) keys.push(key(PLUS_INFINITY, "inf"));
  if (summary.infs > 0 && !complex) keys.push(key(MINUS_INFINITY, "-inf"));
  return keys;
}

function finiteKeys(frame: Frame, { dtype, palette, spread }: Look): HTMLElement[] {
  if (frame.mode === "line") return [];
  if (frame.mode === "image") {
    const [black, white] = imageRange(spread, dtype);
    const channels = CHANNELS.slice(0, frame.extent("channels"));
    const ramp = bar(formatBrief(black), "black, white", formatBrief(white));
    return channels.length > 1 ? [ramp, muted(`channels: ${channels.join(", ")}`)] : [ramp];
  }
  const { min, max } = spread;
  if (dtype === "bool") return ["False", "True"].map((name, i) => key(colourOf(i, palette), name));
  if (min === max) return [key(colourOf(min, palette), formatBrief(min))];

  const end = (limit: number, beyond: boolean, sign: string, extreme: number) =>
    (beyond && formatBrief(limit) !== formatBrief(extreme) ? sign : "") + formatBrief(limit);
  const { low, high } = palette;
  const ramp = bar(
    end(low, min < low, "≤ ", min),
    stops(palette),
    end(high, max > high, "≥ ", max),
  );
  if (frame.scale !== "log") return [ramp];
  const faintest = formatBrief(palette.levelAt(Number.MIN_VALUE));
  return [ramp, muted(`log scale, fading out at ${min < 0 ? "±" : ""}${faintest}`)];
}

function stops({ low, high, strength }: Palette): string {
  const [from, to] = [strength(low), strength(high)];
  const clear = from < 0 && to > 0 ? `transparent ${100 * fraction(0, from, to)}%, ` : "";
  return `${css(shade(from))}, ${clear}${css(shade(to))}`;
}

function key(colour: Rgba, label: string): HTMLElement {
  const swatch = element("span", "wb-swatch");
  swatch.style.background = css(colour);
  return element("span", "wb-key", swatch, label);
}

function bar(from: string, colours: string, to: string): HTMLElement {
  const ramp = element("span", "wb-swatch wb-ramp");
  ramp.style.background = `linear-gradient(90deg, ${colours})`;
  return element("span", "wb-key", from, ramp, to);
}
