import type { Selection } from "../common/selection";
import type { Source } from "../common/source";
import { isLeaf } from "./drawing/scene";
import { likesOf } from "./likes";
import type { Box, Folds, Graph, GraphMethods } from "./snapshot";

/** A node or a value of the recording. */
export type Target = Pick<Selection, "node" | "value">;

export function boxOf(boxes: Box[], { node, value }: Target): Box | undefined {
  const plain = boxes.filter((box) => box.kind === "op" || isLeaf(box));
  const holds = (box: Box) => box.value === value || box.gradient === value;
  if (typeof node !== "number") return plain.find(holds);
  const made = plain.filter((box) => box.node === node && box.kind !== "derivative");
  return made.find(holds) ?? made[0];
}

/**
 * The boxes in hand, and which groups are open. It asks the kernel only for boxes that it lacks,
 * so a saved graph opens as far as its snapshot goes.
 */
export class GraphModel<Snapshot extends Graph = Graph> {
  graph: Graph;
  folds: Folds;
  private latest = 0;
  private index: { of: Graph; boxes: Map<string, Box> } | undefined;

  constructor(
    public snapshot: Snapshot,
    private readonly source: Source<Pick<GraphMethods, "unfold">>,
    /** After a turn, it is told the id that each box's like has in the new step. */
    private readonly onChange: (moved?: Record<string, string>) => void,
  ) {
    this.graph = snapshot;
    this.folds = snapshot.folds ?? { open: {}, page: 200, overlay: false };
  }

  /** The ids of the groups that are drawn as frames around their parts. */
  get open(): Set<string> {
    const parents = new Set(this.graph.boxes.map((box) => box.parent));
    const isOpen = ({ id, kind }: Box) =>
      parents.has(id) && (kind === "pages" || id in this.folds.open);
    return new Set(this.graph.boxes.filter(isOpen).map((box) => box.id));
  }

  box(id: string | null): Box | undefined {
    if (this.index?.of !== this.graph) {
      this.index = { of: this.graph, boxes: new Map(this.graph.boxes.map((x) => [x.id, x])) };
    }
    return this.index.boxes.get(id ?? "");
  }

  /** The groups that a box is in, the outermost first. A parameter is in those of its first user. */
  around(box: Box): Box[] {
    const isUser = ({ holds, inputs }: Box) => holds?.includes(box.id) && inputs.includes(box.id);
    const user = box.kind === "variable" ? this.graph.boxes.find(isUser) : undefined;
    const groups = user && user.kind !== "op" ? [user] : [];
    for (let outer = this.box((user ?? box).parent); outer; outer = this.box(outer.parent)) {
      groups.unshift(outer);
    }
    return groups;
  }

  /** That of the innermost module which a box is or is in. */
  pathOf(box: Box): string | undefined {
    return [...this.around(box), box].findLast(({ path }) => path !== undefined)?.path;
  }

  adopt(graph: Graph, moved?: Record<string, string>): void {
    this.graph = graph;
    this.refold(graph.folds ?? this.folds, moved);
  }

  async toggle(box: Box): Promise<void> {
    await (box.id in this.folds.open ? this.close([box.id]) : this.expand(box));
  }

  /** A module that only wraps another, as it may a `Sequential`, opens that one too. */
  async expand(box: Box): Promise<void> {
    await this.turn(box, box.step ?? 0);
    const parts = this.graph.boxes.filter((part) => part.parent === box.id && !isLeaf(part));
    const [only, ...others] = parts;
    const wraps = box.path !== undefined && only?.path !== undefined && others.length === 0;
    if (wraps && box.id in this.folds.open) await this.expand(only).catch(() => {});
  }

  private async close(groups: string[]): Promise<void> {
    const open = { ...this.folds.open };
    for (const id of groups) delete open[id];
    this.refold({ ...this.folds, open });
    // The kernel gathers a closed group's many inputs into one box. Without it, they stay apart.
    if (this.graph !== this.snapshot) await this.fetch(this.folds).catch(() => {});
  }

  /** What was open in a loop's last step opens in the new one. */
  async turn(box: Box, step: number): Promise<void> {
    const folds = { ...this.folds, open: { ...this.folds.open, [box.id]: step } };
    const inHand = (box.step ?? 0) === step && this.graph.boxes.some((x) => x.parent === box.id);
    const left = this.folds.open[box.id];
    if (inHand) this.refold(folds);
    else await this.fetch(folds, {}, left === undefined ? undefined : [box.id, left]);
  }

  /** Asks anew with the same groups open, since the source may now answer for another graph. */
  async reload(overlay = this.folds.overlay): Promise<void> {
    await this.fetch({ ...this.folds, overlay });
  }

  /** A graph leaves out the sizes of large tensors until they are wanted, so that it comes quickly. */
  async measure(measure: boolean): Promise<void> {
    if (measure === (this.folds.measure ?? false)) return;
    this.folds = { ...this.folds, measure };
    if (measure && this.graph.boxes.some((box) => box.unmeasured)) await this.reload();
  }

  /** Opens whatever hides a target, and gives its box. */
  async show(target: Target): Promise<Box | undefined> {
    const box = this.find(target);
    if (box) return this.uncover(box);
    const reply = await this.fetch(this.folds, target);
    return (
      reply && (this.find({ ...target, node: reply.node }) ?? this.find({ value: target.value }))
    );
  }

  /** Gives the box of the module's call that a node is in, and opens only what hides that. */
  async showModule(node: number, path: string): Promise<Box | undefined> {
    try {
      return await this.showAround(node, (box) => box.path === path);
    } catch (error) {
      const saved = this.graph.boxes.find((box) => box.path === path);
      if (!saved) throw error;
      return this.uncover(saved);
    }
  }

  /** The same, for the innermost box around a node that is `wanted`. */
  async showAround(node: number, wanted: (box: Box) => boolean): Promise<Box | undefined> {
    const before = this.folds.open;
    const opened: string[] = [];
    const op = await this.show({ node });
    for (let box = op; box; box = this.box(box.parent)) {
      if (!(box.id in before)) opened.push(box.id);
      if (!wanted(box)) continue;
      await this.close(opened);
      return this.box(box.id);
    }
    return op;
  }

  /** Opens whatever hides a box in hand. */
  uncover(box: Box): Box {
    const closed: Folds["open"] = {};
    for (const outer of this.around(box)) {
      if (outer.id in this.folds.open) continue;
      if (outer.holds?.includes(box.id)) break;
      closed[outer.id] = outer.step ?? 0;
    }
    if (Object.keys(closed).length === 0) return box;
    this.refold({ ...this.folds, open: { ...this.folds.open, ...closed } });
    return box;
  }

  private find(target: Target): Box | undefined {
    const { boxes } = this.graph;
    const { open } = this;
    // The leaves of an open loop's other steps are in hand, but not drawn.
    const users = boxes.filter(({ kind, parent }) => kind !== "rest" || !open.has(parent ?? ""));
    const used = new Set(users.flatMap((box) => box.inputs));
    const drawable = boxes.filter((box) => !isLeaf(box) || used.has(box.id));
    return boxOf(drawable, target);
  }

  private refold(folds: Folds, moved?: Record<string, string>): void {
    this.latest++;
    this.folds = folds;
    this.onChange(moved);
  }

  /** Gives nothing if the user has moved on meanwhile. */
  private async fetch(
    folds: Folds,
    { node = null, value = null }: Target = {},
    turned?: [string, number],
  ) {
    const ticket = ++this.latest;
    const { result } = await this.source("unfold", {
      folds,
      node,
      value,
      ...(turned && { turned }),
    });
    if (ticket !== this.latest) return undefined;
    const { graph, moved = {} } = result;
    this.adopt(graph, turned && likesOf(this.graph.boxes, graph.boxes, moved));
    return result;
  }

  /** Takes a newer graph of the same folds. What the user has opened stays in sight. */
  async grow(graph: Graph): Promise<void> {
    // An open group is renamed, or gives its id to another, when a loop forms around it.
    const parents = new Map(graph.boxes.map((box) => [box.id, box.parent]));
    const lost = this.openedParts.findLast((box) => parents.get(box.id) !== box.parent);
    if (lost) {
      await this.fetch(this.folds, { node: lost.node });
    } else {
      this.graph = graph;
      this.onChange();
    }
  }

  /** The ops and groups that are in sight because a group was opened. */
  private get openedParts(): Box[] {
    const { open } = this;
    const inSight = new Set<string | null>([null]);
    for (const { id, parent } of this.graph.boxes) {
      if (open.has(id) && inSight.has(parent)) inSight.add(id);
    }
    return this.graph.boxes.filter(
      ({ kind, parent }) =>
        ["op", "composed", "run", "repeat"].includes(kind) &&
        inSight.has(parent) &&
        (parent ?? "") in this.folds.open,
    );
  }

  /** Takes the snapshot that replaces a live one. The user's folds stay, and a failure opens. */
  async finish(snapshot: Snapshot): Promise<void> {
    this.snapshot = snapshot;
    if (Object.keys(this.folds.open).length === 0 && this.folds.overlay === snapshot.folds?.overlay)
      return this.adopt(snapshot);
    const folds = { ...this.folds, open: { ...this.folds.open, ...snapshot.folds?.open } };
    const ticket = ++this.latest;
    try {
      const { result } = await this.source("unfold", { folds });
      if (ticket !== this.latest) return;
      this.folds = folds;
      await this.grow(result.graph);
    } catch (error) {
      this.adopt(snapshot);
      throw error;
    }
  }
}
