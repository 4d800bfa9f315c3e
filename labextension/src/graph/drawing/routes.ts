/** Spaces the ranks of one frame along the flow, and finds each wire's way between them. */

import { type Block, endOf, type Hop, type Layers, type Pin, type Slot, startOf } from "./layers";

export type Spot = [along: number, across: number];

export interface Spacing {
  /** Between ranks, and inside the frame at its start and its end. */
  gap: number;
  start: number;
  end: number;
  /** Whether wires turn at right angles where that is clear, and may enter a box from its side. */
  isSquare: boolean;
}

export interface Routes {
  length: number;
  /** Where a block's axis begins. */
  spotOf(block: Block): Spot;
  /** A step that is neither along nor across is to be drawn as a curve. */
  routeTo(pin: Pin): Spot[];
}

const ROOM_TO_TURN = 10;
// After a turn: room for an arrowhead, and no more, so that the turn clears a frame's heading.
const LAST_STRETCH = 12;
// A curve gets this much more room for each pixel that it moves across, up to a limit.
const SLOPE = 0.12;
const MAX_ROOM_TO_CURVE = 36;

export function routesOf({ slots, ranks, ways }: Layers, spacing: Spacing): Routes {
  const { isSquare } = spacing;
  const lengths = ranks.map((rank) => Math.max(0, ...rank.map(({ block }) => block.length)));
  const bent = ranks.map((rank) =>
    rank.flatMap((slot) => slot.hops.filter((hop) => hop.from === slot && shiftOf(hop) > 0.5)),
  );
  const sideways = new Set(isSquare ? bent.flat().filter((hop) => entersSide(hop, ranks)) : []);
  const curved = new Set<Hop>();
  const starts = [0];
  for (const [i, all] of bent.slice(0, -1).entries()) {
    const hops = all.filter((hop) => !sideways.has(hop));
    const curves = hops.filter((hop) => !isSquare || hops.some((other) => clash(hop, other)));
    for (const hop of curves) curved.add(hop);
    const widest = Math.max(0, ...curves.map(shiftOf));
    const room = Math.max(
      isSquare && hops.length > 0 ? ROOM_TO_TURN : 0,
      Math.min(widest * SLOPE, MAX_ROOM_TO_CURVE),
    );
    const gap = i === 0 ? spacing.start : i === ranks.length - 2 ? spacing.end : spacing.gap;
    starts.push((starts[i] ?? 0) + (lengths[i] ?? 0) + gap + room);
  }

  const alongOf = ({ block, rank, hops }: Slot) => {
    const spare = (lengths[rank] ?? 0) - block.length;
    // Beside a long frame, an input stays near to its user.
    const isInput = spare > block.length && hops.every(({ to }) => to.block !== block);
    return (starts[rank] ?? 0) + (isInput ? spare : spare / 2);
  };
  const spotsOf = (hop: Hop): Spot[] => {
    const { from, to } = hop;
    const [start, end] = [startOf(hop), endOf(hop)];
    const first: Spot = [alongOf(from) + from.block.length, start];
    if (sideways.has(hop)) {
      const middle = alongOf(to) + to.block.length / 2;
      const side = start > end ? end + to.block.after : end - to.block.before;
      return [first, [middle, start], [middle, side]];
    }
    let leaves = (starts[from.rank] ?? 0) + (lengths[from.rank] ?? 0);
    let arrives = starts[to.rank] ?? 0;
    if (!curved.has(hop))
      leaves = arrives = Math.max((leaves + arrives) / 2, arrives - LAST_STRETCH);
    else if (!to.wire && to.block.kind === "box") arrives -= 6;
    return [first, [leaves, start], [arrives, end], [alongOf(to), end]];
  };
  return {
    length: starts.at(-1) ?? 0,
    spotOf: (block) => {
      const slot = slots.get(block) as Slot;
      return [alongOf(slot), slot.across];
    },
    routeTo: (pin) => (ways.get(pin) ?? []).flatMap(spotsOf),
  };
}

function shiftOf(hop: Hop): number {
  return Math.abs(endOf(hop) - startOf(hop));
}

/** Whether two wires that turned at right angles would seem to be one. */
function clash(hop: Hop, other: Hop): boolean {
  if (hop.wire === other.wire || (hop.to === other.to && endOf(hop) === endOf(other))) return false;
  const [these, those] = [hop, other].map((x) => [startOf(x), endOf(x)]) as [number[], number[]];
  return Math.min(...these) <= Math.max(...those) && Math.min(...those) <= Math.max(...these);
}

/** Whether a wire passes beside its box with nothing between them, as a residual does. */
function entersSide(hop: Hop, ranks: Slot[][]): boolean {
  const { to, wire } = hop;
  const [start, end] = [startOf(hop), endOf(hop)];
  if (to.wire || to.block.kind !== "box") return false;
  if (shiftOf(hop) < (start > end ? to.block.after : to.block.before) + ROOM_TO_TURN) return false;
  const [low, high] = [Math.min(start, end) - ROOM_TO_TURN, Math.max(start, end) + ROOM_TO_TURN];
  return (ranks[to.rank] ?? []).every(
    (other) =>
      other === to ||
      (other.wire === wire && other.across === start) ||
      other.across + other.block.after < low ||
      other.across - other.block.before > high,
  );
}
