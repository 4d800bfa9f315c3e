/** The colours of every view, from workbench/_views/base/palette.py. */

import { PALETTE } from "./constants";

export type Rgba = [red: number, green: number, blue: number, alpha: number];

export const { below: BELOW, above: ABOVE } = PALETTE;
export const NAN: Rgba = [...PALETTE.nan, 255];
export const PLUS_INFINITY: Rgba = [...PALETTE.plus_infinity, 255];
export const MINUS_INFINITY: Rgba = [...PALETTE.minus_infinity, 255];

/** These follow the theme. The palette serves widget front ends that lack JupyterLab's variables. */
const THEMED: Record<string, string> = {
  paper: "--jp-layout-color0",
  text: "--jp-ui-font-color1",
  muted: "--jp-ui-font-color2",
  accent: "--jp-brand-color1",
  success: "--jp-success-color1",
  warning: "--jp-warn-color1",
  error: "--jp-error-color1",
};

export function css([red, green, blue, alpha]: Rgba): string {
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}

/** Gives style sheets each colour as `--wb-` and its name. */
export const COLOUR_VARIABLES = Object.entries(PALETTE)
  .map(([name, [red, green, blue]]) => {
    const colour = css([red, green, blue, 255]);
    return `.wb-view { --wb-${name}: ${THEMED[name] ? `var(${THEMED[name]}, ${colour})` : colour} }`;
  })
  .join("");
