import { positionOf } from "../tensor/data/region";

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

/** Null for an index outside the shape. */
export function cellOf(index: number[], shape: number[]): number | null {
  const inside = index.every((along, axis) => along >= 0 && along < (shape[axis] ?? 0));
  return inside && index.length === shape.length ? positionOf(index, shape) : null;
}

export function elementName(name: string, index: readonly number[]): string {
  return index.length > 0 ? `${name}[${index.join(", ")}]` : name;
}
