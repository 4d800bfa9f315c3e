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

/** A number to four significant digits; whole numbers up to a million keep all of theirs. */
export function formatBrief(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) {
    return value.toExponential(2).replace(/\.?0*e\+?/, "e");
  }
  return String(size >= 1e4 ? Math.round(value) : Number(value.toPrecision(4)));
}
