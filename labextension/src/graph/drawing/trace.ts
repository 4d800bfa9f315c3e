import type { Edge } from "./layout";

export type Direction = "upstream" | "downstream";

/** The ids of some boxes, and of all that they depend on or that depend on them. */
export function trace(edges: Edge[], starts: Set<string>, direction: Direction): Set<string> {
  const neighbours = new Map<string, string[]>();
  for (const { from, to } of edges) {
    const [near, far] = direction === "upstream" ? [to, from] : [from, to];
    neighbours.set(near.id, [...(neighbours.get(near.id) ?? []), far.id]);
  }
  const reached = new Set(starts);
  // Iterating over a set also visits what is added meanwhile.
  for (const id of reached) for (const next of neighbours.get(id) ?? []) reached.add(next);
  return reached;
}
