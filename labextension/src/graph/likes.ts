/** Which box takes the place of which when a loop turns. */

import { isLeaf } from "./drawing/scene";
import type { Box } from "./snapshot";

/** Adds to the kernel's pairs of ops and groups their results, their leaves and the folded steps. */
export function likesOf(before: Box[], after: Box[], moved: Record<string, string>) {
  const byId = (boxes: Box[]) => new Map(boxes.map((box) => [box.id, box]));
  const [old, now] = [byId(before), byId(after)];
  const likes = { ...moved };
  const isEarlier = ({ label }: Box) => label.includes("earlier");
  const likeOf = (box: Box) => {
    if (box.kind !== "rest") return now.get(box.id.replace(/^[^[]+/, (id) => moved[id] ?? ""));
    const loop = moved[box.parent ?? ""] ?? box.parent;
    const steps = after.filter(({ kind, parent }) => kind === "rest" && parent === loop);
    return steps.find((other) => isEarlier(other) === isEarlier(box));
  };
  for (const box of before) {
    const like = likeOf(box);
    if (!like || (like.id === box.id && like.value === box.value)) continue;
    likes[box.id] = like.id;
    if (box.kind === "rest") continue;
    for (const field of ["holds", "inputs"] as const) {
      const these = (box[field] ?? []).flatMap((id) => old.get(id) ?? []).filter(isLeaf);
      const those = (like[field] ?? []).flatMap((id) => now.get(id) ?? []).filter(isLeaf);
      for (const [i, leaf] of these.length === those.length ? these.entries() : []) {
        const other = those[i];
        if (other?.kind === leaf.kind) likes[leaf.id] ??= other.id;
      }
    }
  }
  return likes;
}
