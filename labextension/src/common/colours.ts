/** What the sign and kind of a number look like, in every view. */

export type Rgba = [red: number, green: number, blue: number, alpha: number];

// Blue against orange stays distinct with every common kind of colour blindness.
export const BELOW = [24, 110, 214] as const;
export const ABOVE = [228, 92, 18] as const;

export const NAN: Rgba = [204, 0, 190, 255];
export const PLUS_INFINITY: Rgba = [255, 214, 10, 255];
export const MINUS_INFINITY: Rgba = [20, 222, 178, 255];

export function css([red, green, blue, alpha]: Rgba): string {
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}

/** The same for style sheets. */
export const COLOUR_VARIABLES = `.wb-view {
  --wb-below: ${css([...BELOW, 255])};
  --wb-above: ${css([...ABOVE, 255])};
  --wb-nan: ${css(NAN)};
}`;
