export function formatShape(shape: readonly (number | null)[]): string {
  return `(${shape.map((size) => size ?? "None").join(", ")}${shape.length === 1 ? "," : ""})`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  return withUnit(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

export function formatSeconds(seconds: number): string {
  return withUnit(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
}

function withUnit(amount: number, base: number, [unit, ...larger]: string[]): string {
  return amount >= base && larger.length > 0
    ? withUnit(amount / base, base, larger)
    : `${Number(amount.toPrecision(amount < 1000 ? 3 : 4))} ${unit}`;
}

/** A statistic or a tick, rounded to three or four digits. Whole numbers up to 2²⁴ are not. */
export function formatBrief(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) {
    const rounded = value.toExponential(2).replace(/\.?0*e\+?/, "e");
    const isCount = Number.isInteger(value) && size <= 2 ** 24;
    if (!isCount || Number(rounded) === value) return rounded;
  }
  return String(size >= 1e4 ? Math.round(value) : Number(value.toPrecision(4)));
}
