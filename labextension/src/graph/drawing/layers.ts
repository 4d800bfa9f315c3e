/**
 * Places the blocks of one frame in ranks, with the heaviest path through them on a straight line.
 *
 * It knows no direction: `along` runs with the flow, and `across` is measured from that line.
 */

export interface Block {
  length: number;
  /** How far it reaches to either side of its axis. */
  before: number;
  after: number;
  /** How much it counts towards the main path. */
  weight: number;
  /** A port is where a wire crosses the frame's edge, and has no size. */
  kind: "box" | "frame" | "entry" | "exit";
}

/** Where a wire meets a block, from that block's axis. */
export interface Pin {
  block: Block;
  offset: number;
}

/** One value's way to all of its users. They share a lane, however many they are. */
export interface Wire {
  from: Pin;
  to: Pin[];
}

/** A block, or a wire's passage through a rank. */
export interface Slot {
  block: Block;
  rank: number;
  across: number;
  hops: Hop[];
  /** Set for a passage. */
  wire?: Wire;
}

/** A wire's step from one rank to the next. */
export interface Hop {
  wire: Wire;
  from: Slot;
  to: Slot;
  fromOffset: number;
  toOffset: number;
}

export interface Layers {
  slots: Map<Block, Slot>;
  ranks: Slot[][];
  /** By each end of a wire, the hops that lead to it. */
  ways: Map<Pin, Hop[]>;
}

const PASSAGE: Block = { length: 0, before: 0, after: 0, weight: 0, kind: "box" };
const LANE_GAP = 12;
// In pixels of detour.
const CROSSING_COST = 400;
const MAX_CANDIDATES = 6;

export const startOf = (hop: Hop) => hop.from.across + hop.fromOffset;
export const endOf = (hop: Hop) => hop.to.across + hop.toOffset;

/** `order` has pairs that must follow one another though no wire joins them. */
export function layersOf(
  blocks: Block[],
  wires: Wire[],
  order: [Block, Block][],
  gap: number,
): Layers {
  const next = new Map(blocks.map((block): [Block, Block[]] => [block, []]));
  for (const { from, to } of wires) next.get(from.block)?.push(...to.map((pin) => pin.block));
  for (const [first, second] of order) next.get(first)?.push(second);
  const sorted = topological(blocks, next);
  const layers = threaded(ranked(sorted, next), wires);
  new Packer(layers, gap).pack(mainPath(sorted, next, layers, wires));
  return layers;
}

/** Drops from `next` any link that would close a cycle. */
function topological(blocks: Block[], next: Map<Block, Block[]>): Block[] {
  const [entered, done] = [new Set<Block>(), new Set<Block>()];
  const visit = (block: Block) => {
    if (entered.has(block)) return;
    entered.add(block);
    const later = next.get(block) ?? [];
    for (const other of later) visit(other);
    next.set(
      block,
      later.filter((other) => done.has(other)),
    );
    done.add(block);
  };
  for (const block of blocks.toReversed()) visit(block);
  return [...done].reverse();
}

/** Each block comes just before its first user, so a side input has a short edge. */
function ranked(sorted: Block[], next: Map<Block, Block[]>): Map<Block, number> {
  const ranks = new Map(sorted.map((block) => [block, block.kind === "entry" ? 0 : 1]));
  const rankOf = (block: Block) => ranks.get(block) ?? 0;
  const users = (block: Block) => (next.get(block) ?? []).filter(({ kind }) => kind !== "exit");
  for (const block of sorted) {
    for (const user of users(block)) ranks.set(user, Math.max(rankOf(user), rankOf(block) + 1));
  }
  const last = Math.max(...ranks.values()) + 1;
  for (const block of sorted.toReversed()) {
    if (block.kind === "exit") ranks.set(block, last);
    else if (block.kind !== "entry" && users(block).length > 0) {
      ranks.set(block, Math.min(...users(block).map(rankOf)) - 1);
    }
  }
  return ranks;
}

function threaded(rankOf: Map<Block, number>, wires: Wire[]): Layers {
  const inner = [...rankOf].filter(([block]) => block.kind !== "exit").map(([, rank]) => rank);
  const ranks = Array.from({ length: Math.max(0, ...inner) + 2 }, (): Slot[] => []);
  const add = (block: Block, rank: number, wire?: Wire): Slot => {
    const slot = { block, rank, across: 0, hops: [], wire };
    ranks[rank]?.push(slot);
    return slot;
  };
  const slots = new Map([...rankOf].map(([block, rank]) => [block, add(block, rank)]));
  const ways = new Map<Pin, Hop[]>();
  for (const wire of wires) {
    const source = slots.get(wire.from.block) as Slot;
    const lane: Hop[] = [];
    const hop = (from: Slot, to: Slot, toOffset: number): Hop => {
      const made = { wire, from, to, fromOffset: from === source ? wire.from.offset : 0, toOffset };
      from.hops.push(made);
      to.hops.push(made);
      return made;
    };
    for (const pin of wire.to) {
      const target = slots.get(pin.block) as Slot;
      const passages = Math.max(target.rank - source.rank - 1, 0);
      while (lane.length < passages) {
        const from = lane.at(-1)?.to ?? source;
        lane.push(hop(from, add(PASSAGE, from.rank + 1, wire), 0));
      }
      const way = lane.slice(0, passages);
      ways.set(pin, [...way, hop(way.at(-1)?.to ?? source, target, pin.offset)]);
    }
  }
  return { slots, ranks, ways };
}

/** Slots that lie on one straight line, each with its distance from that. */
type Path = Map<Slot, number>;

function mainPath(sorted: Block[], next: Map<Block, Block[]>, layers: Layers, wires: Wire[]): Path {
  const totals = new Map<Block, number>();
  const heaviest = (blocks: Block[]) =>
    blocks.reduce<Block | undefined>(
      (best, x) => (best && (totals.get(best) ?? 0) >= (totals.get(x) ?? 0) ? best : x),
      undefined,
    );
  const after = (block: Block) => heaviest(next.get(block) ?? []);
  for (const block of sorted.toReversed()) {
    totals.set(block, block.weight + (totals.get(after(block) as Block) ?? 0));
  }
  const path: Path = new Map();
  for (let block = heaviest(sorted); block; block = after(block)) {
    const slot = layers.slots.get(block) as Slot;
    if (!path.has(slot)) path.set(slot, 0);
    const user = after(block);
    const ways = wires
      .filter(({ from }) => from.block === block)
      .flatMap(({ to }) => to.filter((pin) => pin.block === user))
      .map((pin) => layers.ways.get(pin) ?? []);
    const bend = (way: Hop[]) =>
      Math.abs(way[0]?.fromOffset ?? 0) + Math.abs(way.at(-1)?.toOffset ?? 0);
    for (const { to } of ways.toSorted((a, b) => bend(a) - bend(b))[0] ?? []) path.set(to, 0);
  }
  return path;
}

/** Puts each other path as near to its neighbours as there is room, the shortest first. */
class Packer {
  private readonly placed = new Set<Slot>();
  private readonly taken: Slot[][];
  /** By rank, the hops to the next one that have both of their ends placed. */
  private readonly drawn: Set<Hop>[];

  constructor(
    private readonly layers: Layers,
    private readonly gap: number,
  ) {
    this.taken = layers.ranks.map(() => []);
    this.drawn = layers.ranks.map(() => new Set());
  }

  pack(main: Path): void {
    const paths = this.cover(main).sort((a, b) => a.size - b.size);
    const pathOf = new Map(paths.flatMap((path) => [...path.keys()].map((slot) => [slot, path])));
    const adjoining = new Set<Path | undefined>();
    const settle = (path: Path, across: number) => {
      this.move(path, across);
      for (const slot of path.keys()) {
        this.placed.add(slot);
        this.taken[slot.rank]?.push(slot);
        for (const hop of slot.hops) {
          adjoining.add(pathOf.get(hop.from)).add(pathOf.get(hop.to));
          if (this.placed.has(hop.from) && this.placed.has(hop.to)) {
            this.drawn[hop.from.rank]?.add(hop);
          }
        }
      }
    };
    settle(main, 0);
    while (paths.length > 0) {
      const at = paths.findIndex((path) => adjoining.has(path));
      for (const path of paths.splice(Math.max(at, 0), 1)) settle(path, this.bestPlace(path));
    }
  }

  private cover(main: Path): Path[] {
    const covered = new Set(main.keys());
    const paths: Path[] = [];
    for (const first of this.layers.ranks.flat()) {
      const path: Path = new Map();
      let [slot, shift]: [Slot | undefined, number] = [first, 0];
      while (slot && !covered.has(slot)) {
        covered.add(slot);
        path.set(slot, shift);
        const from: Slot = slot;
        const onward = from.hops.filter((hop) => hop.from === from && !covered.has(hop.to));
        // A lane goes on straight, and its users branch off it.
        const hop = onward.find(({ to }) => Boolean(to.wire) === Boolean(from.wire)) ?? onward[0];
        shift += hop ? hop.fromOffset - hop.toOffset : 0;
        slot = hop?.to;
      }
      if (path.size > 0) paths.push(path);
    }
    return paths;
  }

  private move(path: Path, across: number): void {
    for (const [slot, shift] of path) slot.across = across + shift;
  }

  private bestPlace(path: Path): number {
    const isKnown = (slot: Slot) => path.has(slot) || this.placed.has(slot);
    const hops = [...new Set([...path.keys()].flatMap((slot) => slot.hops))].filter(
      ({ from, to }) => isKnown(from) && isKnown(to),
    );
    this.move(path, 0);
    const wishes = hops
      .filter(({ from, to }) => path.has(from) !== path.has(to))
      .map((hop) => (startOf(hop) - endOf(hop)) * (path.has(hop.to) ? 1 : -1));
    if (wishes.length === 0) wishes.push(0);
    const detour = (across: number) => wishes.reduce((sum, x) => sum + Math.abs(across - x), 0);
    const blocked = this.blocked(path);
    const free = wishes.filter((x) => !blocked.some(([low, high]) => low < x && x < high));
    // Of two places that are as good, the one after the axis is clear of the frames' headings.
    const candidates = [...new Set([...free, ...blocked.flat()])]
      .sort((a, b) => detour(a) - detour(b) || b - a)
      .slice(0, MAX_CANDIDATES);
    const costs = candidates.map((across) => {
      this.move(path, across);
      return detour(across) + CROSSING_COST * this.crossings(hops) + (across < 0 ? LANE_GAP : 0);
    });
    return candidates[costs.indexOf(Math.min(...costs))] ?? 0;
  }

  /** Where the path's line cannot go, as ranges that do not overlap. */
  private blocked(path: Path): [number, number][] {
    const isThin = ({ block }: Slot) => block.before + block.after === 0;
    const ranges = [...path].flatMap(([slot, shift]) =>
      (this.taken[slot.rank] ?? []).map((other): [number, number] => {
        const gap = isThin(slot) && isThin(other) ? LANE_GAP : this.gap;
        return [
          other.across - other.block.before - gap - slot.block.after - shift,
          other.across + other.block.after + gap + slot.block.before - shift,
        ];
      }),
    );
    const merged: [number, number][] = [];
    for (const [low, high] of ranges.sort(([a], [b]) => a - b)) {
      const last = merged.at(-1);
      if (last && low < last[1]) last[1] = Math.max(last[1], high);
      else merged.push([low, high]);
    }
    return merged;
  }

  private crossings(hops: Hop[]): number {
    let count = 0;
    for (const hop of hops) {
      for (const other of this.drawn[hop.from.rank] ?? []) {
        if ((startOf(hop) - startOf(other)) * (endOf(hop) - endOf(other)) < 0) count++;
      }
    }
    return count;
  }
}
