import type { Scale } from "./snapshot";

export type Rgba = [red: number, green: number, blue: number, alpha: number];

// Magnitude is drawn as opacity, so the scale fades into the page under any theme.
// Blue against orange stays distinct with every common kind of colour blindness.
const BELOW = [24, 110, 214] as const;
const ABOVE = [228, 92, 18] as const;

export const NAN: Rgba = [204, 0, 190, 255];
export const PLUS_INFINITY: Rgba = [255, 214, 10, 255];
export const MINUS_INFINITY: Rgba = [20, 222, 178, 255];

export function colourOf(value: number, { origin, reach }: Scale): Rgba {
  if (Number.isNaN(value)) return NAN;
  if (!Number.isFinite(value)) return value > 0 ? PLUS_INFINITY : MINUS_INFINITY;
  const strength = Math.min(Math.abs(value - origin) / reach, 1);
  return [...(value < origin ? BELOW : ABOVE), Math.round(255 * strength)];
}

export function css([red, green, blue, alpha]: Rgba): string {
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}
