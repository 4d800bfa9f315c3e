/**
 * How numbers are written. workbench/_base/formats.py has the same functions, for Python.
 * Each language breaks an exact tie in its own way: away from zero here, and to even there.
 */

import { BRIEF_RANGE, BYTE_UNITS, MAX_EXACT_COUNT, TIME_UNITS } from "./constants";

export function formatShape(shape: readonly (number | null)[]): string {
  return `(${shape.map((size) => size ?? "None").join(", ")}${shape.length === 1 ? "," : ""})`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}

export function formatBytes(bytes: number): string {
  return withUnit(bytes, 1024, BYTE_UNITS);
}

/** A count that may run to billions, such as of parameters. */
export function formatLarge(count: number): string {
  return withUnit(count, 1000, ["", "k", "M", "G", "T", "P"]).trim();
}

export function formatSeconds(seconds: number): string {
  return withUnit(seconds * 1e9, 1000, TIME_UNITS);
}

function withUnit(amount: number, base: number, [unit, ...larger]: readonly string[]): string {
  return amount >= base && larger.length > 0
    ? withUnit(amount / base, base, larger)
    : `${amount < 999 ? significant(amount, 3) : Math.round(amount)} ${unit}`;
}

/** A statistic or a tick, rounded to three or four digits. A count stays exact. */
export function formatBrief(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const size = Math.abs(value);
  if (size !== 0 && (size < BRIEF_RANGE[0] || size >= BRIEF_RANGE[1])) {
    const rounded = scientific(value, 3);
    const isCount = Number.isInteger(value) && size <= MAX_EXACT_COUNT;
    if (!isCount || Number(rounded) === value) return rounded;
  }
  return String(size >= 1e4 ? Math.round(value) : significant(value, 4));
}

/** To two digits. */
export function formatRough(value: number): string {
  return formatBrief(significant(value, 2));
}

/** Ten to a power, which may be past the range of a float. */
export function formatPower(exponent: number): string {
  const size = Math.abs(exponent);
  if (size >= 300) return `1e${Math.round(exponent)}`;
  // Near 1, the last digits are what compounds.
  const rounded = significant(10 ** exponent, size < 0.02 ? 4 : size < 0.1 ? 3 : 2);
  if (exponent <= 1) return formatBrief(rounded);
  return exponent < 5 ? formatCount(rounded) : scientific(rounded, 2);
}

/** It says 100% only of all, and 0% only of none. */
export function formatPercent(share: number): string {
  if (share > 0 && share < 0.01) return "<1%";
  return `${Math.min(Math.round(100 * share), share === 1 ? 100 : 99)}%`;
}

function significant(value: number, digits: number): number {
  return Number(scientific(value, digits));
}

function scientific(value: number, digits: number): string {
  return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
}
