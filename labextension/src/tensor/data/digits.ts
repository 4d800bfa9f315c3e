/** A float as the shortest text that reads back in its dtype, as in workbench/_tensor/digits.py. */

import { BRIEF_RANGE, ELEMENT_RANGE } from "../../common/constants";
import { formatBrief } from "../../common/format";

/** The bits of the fraction, and the exponent of the smallest normal number. */
const FORMATS: Record<string, [fraction: number, exponent: number]> = {
  float16: [10, -14],
  bfloat16: [7, -126],
  float32: [23, -126],
  complex64: [23, -126],
};

export function floatText(float: number, dtype: string): string {
  if (!Number.isFinite(float)) return formatBrief(float);
  if (float < 0 || Object.is(float, -0)) return `-${floatText(-float, dtype)}`;
  const decimal = shortestDecimal(float, dtype);
  const scientific = decimal.toExponential().replace("+", "");
  if (decimal !== 0 && (decimal < ELEMENT_RANGE[0] || decimal >= ELEMENT_RANGE[1]))
    return scientific;
  // A whole number is not padded with zeros: among bfloat16s, "1020" would do for 1024.
  const positional = String(Number.isInteger(float) ? float : decimal);
  return decimal < BRIEF_RANGE[1] || positional.length <= scientific.length
    ? positional
    : scientific;
}

/** The nearest number that a dtype holds, as if its exponent had no upper limit. */
export function narrowed(float: number, dtype: string): number {
  const format = FORMATS[dtype];
  if (!format) return float;
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(float))), format[1]);
  const spacing = 2 ** (exponent - format[0]);
  return roundToEven(float / spacing) * spacing;
}

function shortestDecimal(float: number, dtype: string): number {
  const [mantissa, exponent] = float.toExponential().split("e");
  for (let places = 0; dtype in FORMATS && places < 9; places++) {
    const scaled = Number(`${mantissa}e${places}`);
    // More numbers round down to a power of two than up to it, so the farther one may serve.
    const found = [roundToEven(scaled), Math.ceil(scaled)]
      .map((digits) => Number(`${digits}e${Number(exponent) - places}`))
      .find((decimal) => narrowed(decimal, dtype) === float);
    if (found !== undefined) return found;
  }
  return float;
}

function roundToEven(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
