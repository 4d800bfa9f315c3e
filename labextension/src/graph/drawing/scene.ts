import type { Box } from "../snapshot";
import { isLeaf } from "./box";

export interface Link {
  from: Box;
  to: Box;
  /** Whether a gradient went back along any of those that are folded into it. */
  flows: boolean;
  /** Whether it carries an operand of an op that failed. */
  fails: boolean;
}

/** What is in sight, before it is given places. */
export interface Scene {
  /** In the order that they ran, each with the open groups around it, the outermost first. */
  boxes: Map<Box, Box[]>;
  links: Link[];
}

/** The boxes and links that are in sight when the groups in `open` show their parts. */
export function sceneOf(all: Box[], open: ReadonlySet<string>): Scene {
  // Each box is drawn as itself, or as the outermost closed group around it.
  const drawnAs = new Map<string, Box>();
  for (const box of all) {
    const outer = box.parent === null ? undefined : drawnAs.get(box.parent);
    drawnAs.set(box.id, outer && !open.has(outer.id) ? outer : box);
  }
  mergeVariables(all, drawnAs);
  const boxes = new Map<Box, Box[]>();
  for (const box of all.filter((box) => drawnAs.get(box.id) === box)) {
    const outer = box.parent === null ? undefined : drawnAs.get(box.parent);
    boxes.set(box, outer ? [...(boxes.get(outer) ?? []), outer] : []);
  }

  // The folded steps are an ellipsis. Their weights and data would only repeat the open step's.
  const links = linksOf(all, drawnAs).filter(({ from, to }) => !isLeaf(from) || to.kind !== "rest");
  for (const leaf of [...boxes.keys()].filter(isLeaf)) {
    const homes = links.filter(({ from }) => from === leaf).map(({ to }) => boxes.get(to) ?? []);
    // A variable goes in the innermost open group that holds all of its users.
    if (homes.length === 0) boxes.delete(leaf);
    else if (leaf.kind === "variable") boxes.set(leaf, homes.reduce(shared));
  }
  return { boxes, links: links.filter(({ to }) => boxes.has(to)) };
}

function shared(these: Box[], those: Box[]): Box[] {
  return these.filter((group) => those.includes(group));
}

function linksOf(boxes: Box[], drawnAs: Map<string, Box>): Link[] {
  const reached = new Set(boxes.filter((box) => box.has_gradient).map((box) => box.id));
  const links = new Map<string, Link>();
  for (const box of boxes) {
    for (const input of box.inputs) {
      const [from, to] = [drawnAs.get(input), drawnAs.get(box.id)];
      if (!from || !to || from === to) continue;
      const key = `${from.id} ${to.id}`;
      const flows = links.get(key)?.flows || (reached.has(input) && reached.has(box.id));
      const fails = links.get(key)?.fails || (box.kind === "op" && box.error !== undefined);
      links.set(key, { from, to, flows, fails });
    }
  }
  return [...links.values()];
}

/** A variable that a closed group updates is drawn once, as it is when its parts have no boxes. */
function mergeVariables(boxes: Box[], drawnAs: Map<string, Box>): void {
  const users = new Map<string, Set<Box | undefined>>();
  for (const box of boxes) {
    for (const id of box.inputs)
      users.set(id, (users.get(id) ?? new Set()).add(drawnAs.get(box.id)));
  }
  const firsts = new Map<string, Box>();
  for (const box of boxes.filter(({ kind }) => kind === "variable")) {
    const [user, ...others] = users.get(box.id) ?? [];
    if (user?.kind !== "repeat" && user?.kind !== "composed") continue;
    const key = `${box.gradient} ${user.id}`;
    const first = firsts.get(key);
    if (!first) firsts.set(key, box);
    else if (others.length === 0) drawnAs.set(box.id, first);
  }
}
