import { ABOVE, BELOW, MINUS_INFINITY, NAN, PLUS_INFINITY, type Rgba } from "../../common/colours";
import { WIDEST_RATIO } from "../../common/constants";
import type { Dtype, Scale, ScaleKind } from "../snapshot";

/** What colours are fitted to: the finite levels of one tensor, or of two that are compared. */
export interface Domain {
  min: number;
  max: number;
  /** The smallest magnitude in the snapshot other than zero. */
  least: number;
  scale: Scale;
}

/** Maps levels to strengths, which run from -1 (full blue) through 0 (none) to 1 (full orange). */
export interface Palette {
  /** The levels at the two ends of the legend. */
  low: number;
  high: number;
  strength(level: number): number;
  levelAt(strength: number): number;
}

export function naturalScale({ min, max }: Domain): ScaleKind {
  return min < 0 && max > 0 ? "diverging" : "sequential";
}

export function paletteOf(kind: ScaleKind, domain: Domain): Palette {
  const { min, max, scale } = domain;
  const low = Math.max(min, scale.origin - scale.reach);
  const high = Math.min(max, scale.origin + scale.reach);
  if (kind === "log") return logarithmic(domain);
  if (kind === naturalScale(domain)) return linear(low, high, scale.origin, scale.reach);
  if (kind === "sequential") return linear(low, high, low, Math.min(high - low, Number.MAX_VALUE));
  return linear(low, high, 0, Math.max(-low, high) || 1);
}

function linear(low: number, high: number, origin: number, reach: number): Palette {
  return {
    low,
    high,
    strength: (level) => Math.min(Math.max(level, Math.min(low, origin)) - origin, reach) / reach,
    levelAt: (strength) => origin + strength * reach,
  };
}

/** By order of magnitude, with the hue of the sign. The least magnitude keeps a trace of colour. */
function logarithmic({ min, max, least }: Domain): Palette {
  const top = Math.max(-min, max) || 1;
  const floor = Math.log(Math.min(Math.max(least, top / WIDEST_RATIO), top)) - Math.LN2;
  const span = Math.log(top) - floor;
  return {
    low: min,
    high: max,
    strength: (level) => (Math.sign(level) * Math.max(Math.log(Math.abs(level)) - floor, 0)) / span,
    levelAt: (strength) => Math.sign(strength) * Math.exp(floor + Math.abs(strength) * span),
  };
}

/** The levels that an image shows as none and as all of a channel. */
export function imageRange({ min, max }: Domain, dtype: Dtype): [black: number, white: number] {
  if (min >= 0 && max <= 1) return [0, 1];
  if (min >= 0 && max <= 255 && dtype.includes("int")) return [0, 255];
  return min < max ? [min, max] : [Math.min(min, 0), Math.max(max, 0)];
}

/** How far along from `low` to `high` a level is. Halves cannot overflow. */
export function fraction(level: number, low: number, high: number): number {
  return low < high ? (level / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
}

export function colourOf(level: number, palette: Palette): Rgba {
  if (Number.isNaN(level)) return NAN;
  if (!Number.isFinite(level)) return level > 0 ? PLUS_INFINITY : MINUS_INFINITY;
  return shade(palette.strength(level));
}

/** Magnitude is drawn as opacity, so the scale fades into the page under any theme. */
export function shade(strength: number): Rgba {
  const hue = strength < 0 ? BELOW : ABOVE;
  return [hue[0], hue[1], hue[2], Math.round(255 * Math.min(Math.abs(strength), 1))];
}
