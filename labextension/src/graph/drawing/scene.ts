import type { Box } from "../snapshot";
import { isLayer } from "./sizes";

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
  /** The ids of the boxes that are frames around their parts. */
  open: ReadonlySet<string>;
  /** By closed box, the parameters that are drawn inside it. */
  held: Map<Box, Held[]>;
}

/** `caption` is a parameter's name within its module. A tied weight's says whose it is. */
export type Held = Box & { caption: string };

export function isLeaf({ kind }: Box): boolean {
  return !["op", "rest", "composed", "run", "repeat", "pages"].includes(kind);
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

  // The folded steps are an ellipsis. Their weights and data would only repeat the open step's,
  // but a model's input goes only to its first block.
  const isDrawn = ({ from, to }: Link) =>
    !isLeaf(from) ||
    to.kind !== "rest" ||
    (isLayer(to) && ["constant", "watched"].includes(from.kind));
  const links = linksOf(all, drawnAs, open).filter(isDrawn);
  for (const leaf of [...boxes.keys()].filter(isLeaf)) {
    const homes = links.filter(({ from }) => from === leaf).map(({ to }) => boxes.get(to) ?? []);
    // A variable goes in the innermost open group that holds all of its users.
    if (homes.length === 0) boxes.delete(leaf);
    else if (leaf.kind === "variable") boxes.set(leaf, homes.reduce(shared));
  }
  const byId = new Map(all.map((box) => [box.id, box]));
  const holders = [...boxes.keys()].filter(({ id, holds }) => holds && !open.has(id));
  const heldBy = (holder: Box): Held[] => {
    const home = [...(boxes.get(holder) ?? []), holder].findLast((x) => x.path !== undefined);
    const variables = (holder.holds ?? []).flatMap((id) => byId.get(id) ?? []);
    return variables.map((box) => {
      const names = box.label.split(".");
      const isOwn = names.slice(0, -1).join(".") === home?.path;
      return { ...box, caption: names.slice(isOwn ? -1 : -2).join(".") };
    });
  };
  const held = new Map(holders.map((box) => [box, heldBy(box)]));
  return { boxes, links: links.filter(({ to }) => boxes.has(to)), open, held };
}

/** One open group, with the boxes that feed it and those that use it but not their frames. */
export function focusedOn(scene: Scene, id: string): Scene {
  const boxes: Scene["boxes"] = new Map();
  const isInside = (box: Box) => scene.boxes.get(box)?.some((group) => group.id === id);
  const links = scene.links.filter(({ from, to }) => isInside(from) || isInside(to));
  const ends = new Set(links.flatMap(({ from, to }) => [from, to]));
  for (const [box, groups] of scene.boxes) {
    const at = groups.findIndex((group) => group.id === id);
    if (at >= 0) boxes.set(box, groups.slice(at));
    else if (box.id === id || ends.has(box)) boxes.set(box, []);
  }
  return { ...scene, boxes, links };
}

function shared(these: Box[], those: Box[]): Box[] {
  return these.filter((group) => those.includes(group));
}

function linksOf(boxes: Box[], drawnAs: Map<string, Box>, open: ReadonlySet<string>): Link[] {
  const reached = new Set(boxes.filter((box) => box.has_gradient).map((box) => box.id));
  const links = new Map<string, Link>();
  for (const box of boxes) {
    const to = drawnAs.get(box.id);
    for (const input of open.has(box.id) && to === box ? [] : box.inputs) {
      const from = drawnAs.get(input);
      if (!from || !to || from === to || box.holds?.includes(input)) continue;
      // A closed group with inputs of its own has gathered its parts' leaves into those.
      if (to !== box && to.inputs.length > 0 && (isLeaf(from) || isLeaf(box))) continue;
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
  for (const box of boxes.filter((x) => x.kind === "variable" && drawnAs.get(x.id) === x)) {
    const [user, ...others] = users.get(box.id) ?? [];
    if (user?.kind !== "repeat" && user?.kind !== "composed") continue;
    const key = `${box.gradient} ${user.id}`;
    const first = firsts.get(key);
    if (!first) firsts.set(key, box);
    else if (others.length === 0) drawnAs.set(box.id, first);
  }
}
