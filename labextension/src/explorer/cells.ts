/** The number that a cell's colour stands for. That of a complex element is its magnitude. */
export function level(text: string): number {
  const parts = /^(.*[^e])([+-].+)j$/.exec(text);
  if (parts) return Math.hypot(level(parts[1] ?? ""), level(parts[2] ?? ""));
  if (text === "True" || text === "False") return Number(text === "True");
  return Number(text.replace("inf", "Infinity"));
}

export function largest(texts: readonly string[]): number {
  return Math.max(0, ...texts.map(level).filter(Number.isFinite).map(Math.abs));
}

export function indexOf(cell: number, shape: readonly number[]): number[] {
  let rest = cell;
  return shape
    .toReversed()
    .map((size) => {
      const along = rest % size;
      rest = Math.floor(rest / size);
      return along;
    })
    .reverse();
}

/** The inverse of `indexOf`; null for an index outside the shape. */
export function cellOf(index: readonly number[], shape: readonly number[]): number | null {
  const inside = index.every((along, axis) => along >= 0 && along < (shape[axis] ?? 0));
  if (index.length !== shape.length || !inside) return null;
  return index.reduce((cell, along, axis) => cell * (shape[axis] ?? 1) + along, 0);
}

export function elementName(name: string, index: readonly number[]): string {
  return index.length > 0 ? `${name}[${index.join(", ")}]` : name;
}
