import { css, type Rgba } from "../../common/colours";
import { element, legendKey, muted, swatch } from "../../common/dom";
import { formatBrief } from "../../common/format";
import { isComplex, level, levelText } from "../data/elements";
import { Raster } from "../data/raster";
import type { Tile } from "../data/tile";
import type { Frame } from "../frame";
import type { Meaning } from "../meaning";
import type { TensorSnapshot } from "../snapshot";
import { colourOf, fraction, type Palette, shade } from "./colour";
import type { Encoding } from "./encoding";

const CHANNELS = ["red", "green", "blue", "opacity"];

/** Explains the colour scale, and whichever other colours the cells on screen have. */
export function legend(
  snapshot: TensorSnapshot,
  frame: Frame,
  encoding: Encoding,
  cells: Tile | null,
  meaning: Meaning,
) {
  const { min, nans, infs } = snapshot.summary;
  const scale = isComplex(encoding.dtype) ? [muted("magnitude")] : [];
  if (min !== null) scale.push(...finiteKeys(frame, encoding));
  for (const part of scale) part.classList.add("wb-scale-key");
  const levels = cells && nans + infs > 0 ? levelsIn(cells) : [];
  const present = [Number.NaN, Infinity, -Infinity].filter((x) => levels.includes(x));
  const marks = present.map((x) => key(colourOf(x, encoding.palette), formatBrief(x)));
  return [...scale, ...marks, ...(cells ? directions(frame, meaning) : [])];
}

/** Tensors that are side by side say it once. */
function note(text: string): HTMLElement {
  return element("span", "wb-muted wb-legend-note", text);
}

function levelsIn(cells: Tile): number[] {
  return cells instanceof Raster ? cells.nonfinite.map(([x]) => x) : cells.values().map(level);
}

/** Which way each axis that has a name runs. */
function directions(frame: Frame, meaning: Meaning): HTMLElement[] {
  const named = (role: "rows" | "columns", arrow: string) => {
    const name = meaning.name(frame.axis(role));
    return name === null ? [] : [Object.assign(note(`${arrow} ${name}`), { title: role })];
  };
  return [...named("rows", "↓"), ...named("columns", "→")];
}

function finiteKeys(frame: Frame, { dtype, palette, domain, pixels }: Encoding): HTMLElement[] {
  if (frame.mode === "line") return [];
  const text = (level: number) => levelText(level, dtype);
  if (frame.mode === "image") {
    if (pixels.normalisation)
      return [muted(`red, green, blue, with ${pixels.normalisation} undone`)];
    const [[black = 0], [white = 1]] = [pixels.black, pixels.white];
    const channels = CHANNELS.slice(0, frame.extent("channels"));
    const ramp = bar(text(black), "black, white", text(white));
    const names = note(`channels: ${channels.join(", ")}`);
    return channels.length > 1 ? [ramp, names] : [ramp];
  }
  const { min, max } = domain;
  if (dtype === "bool") {
    const present = [0, 1].filter((level) => level >= min && level <= max);
    return present.map((level) => key(colourOf(level, palette), level ? "True" : "False"));
  }
  if (min === max) return [key(colourOf(min, palette), text(min))];

  const end = (limit: number, extreme: number, sign: string) =>
    formatBrief(limit) === formatBrief(extreme) ? text(extreme) : `${sign} ${formatBrief(limit)}`;
  const ramp = bar(end(palette.low, min, "≤"), stops(palette), end(palette.high, max, "≥"));
  if (frame.scale !== "log") return [ramp];
  const faintest = formatBrief(palette.levelAt(Number.MIN_VALUE));
  const sign = min >= 0 ? "" : max > 0 ? "±" : "-";
  return [ramp, muted(`log scale, fading out at ${sign}${faintest}`)];
}

function stops({ low, high, strength }: Palette): string {
  const [from, to] = [strength(low), strength(high)];
  const clear = from < 0 && to > 0 ? `transparent ${100 * fraction(0, from, to)}%, ` : "";
  return `${css(shade(from))}, ${clear}${css(shade(to))}`;
}

function key(colour: Rgba, label: string): HTMLElement {
  return legendKey(swatch("wb-swatch", css(colour)), label);
}

function bar(from: string, colours: string, to: string): HTMLElement {
  return legendKey(from, swatch("wb-swatch wb-ramp", `linear-gradient(90deg, ${colours})`), to);
}
