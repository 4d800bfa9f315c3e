import { Graph, layout } from "@dagrejs/dagre";
import type { Box } from "../snapshot";
import { headingWidth, isLeaf, sizeOf } from "./box";
import { type Link, type Scene, sceneOf } from "./scene";

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** From left to right. The frame of an open box surrounds those of its parts. */
  frames: [Box, Rect][];
  edges: Edge[];
}

export interface Edge extends Link {
  points: Point[];
}

// Aligned to one side, a chain of ops runs straight instead of stepping down at each input.
const SPACING = {
  rankdir: "LR",
  align: "UL",
  nodesep: 18,
  edgesep: 18,
  ranksep: 30,
  marginx: 14,
  marginy: 20,
};
const SHORTEST_TAIL = 8;

/** Places the boxes that are in sight when the groups in `open` show their parts. */
export function arrange(all: Box[], open: ReadonlySet<string>): Layout {
  const scene = sceneOf(all, open);
  const graph = skeleton(scene, open);
  layout(graph);

  const frameOf = (box: Box): Rect => {
    const node = graph.node(box.id);
    const { width, height } = open.has(box.id) ? node : sizeOf(box);
    return { x: node.x - width / 2, y: node.y - height / 2, width, height };
  };
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    frames: [...scene.boxes.keys()]
      .map((box): [Box, Rect] => [box, frameOf(box)])
      .sort(([, a], [, b]) => a.x - b.x),
    edges: scene.links.map((link) => {
      const { points } = graph.edge(link.from.id, link.to.id);
      return { ...link, points: route(frameOf(link.from), points.slice(1, -1), frameOf(link.to)) };
    }),
  };
}

export function boundsOf(rects: Rect[]): Rect {
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  const right = Math.max(...rects.map((rect) => rect.x + rect.width));
  const bottom = Math.max(...rects.map((rect) => rect.y + rect.height));
  return { x, y, width: right - x, height: bottom - y };
}

function skeleton({ boxes, links }: Scene, open: ReadonlySet<string>) {
  const graph = new Graph({ compound: true }).setGraph({ ...SPACING });
  const steps = [...boxes.keys()].filter((box) => !isLeaf(box) && !open.has(box.id));
  const isIn = (box: Box, id: string | null) => boxes.get(box)?.some((group) => group.id === id);
  for (const [box, groups] of boxes) {
    graph.setNode(box.id, open.has(box.id) ? {} : sizeOf(box));
    const parent = groups.at(-1);
    if (parent) graph.setParent(box.id, parent.id);
  }
  // A frame around one small box must still be as wide as its heading.
  for (const group of [...boxes.keys()].filter((box) => open.has(box.id))) {
    const [part, ...others] = steps.filter((box) => isIn(box, group.id));
    const node = part && others.length === 0 && graph.node(part.id);
    if (node) node.width = Math.max(node.width, headingWidth(group));
  }
  // Steps that pass values on only through variables have no links to keep them in order.
  for (const [i, after] of steps.entries()) {
    const before = steps[i - 1];
    const rest = [before, after].find((box) => box?.kind === "rest");
    if (before && rest && isIn(before, rest.parent) && isIn(after, rest.parent)) {
      graph.setEdge(before.id, after.id, {});
    }
  }
  // Dagre stacks a box's inputs from the last to the first.
  for (const { from, to } of links.toReversed()) graph.setEdge(from.id, to.id, {});
  return graph;
}

/** Dagre ends an edge anywhere on a box. The middles of the sides make a calmer picture. */
function route(from: Rect, bends: Point[], to: Rect): Point[] {
  const start = { x: from.x + from.width, y: from.y + from.height / 2 };
  const end = { x: to.x, y: to.y + to.height / 2 };
  const [bend, ...others] = bends;
  if (!bend || others.length > 0) return [start, ...bends, end];
  // Between neighbouring columns it turns in the gap, clear of any wider box in either.
  const [left, right] = [bend.x - SPACING.ranksep / 2, bend.x + SPACING.ranksep / 2];
  const lead = left > start.x ? [{ x: left, y: start.y }] : [];
  const tail = right < end.x - SHORTEST_TAIL ? [{ x: right, y: end.y }] : [];
  return [start, ...lead, ...tail, end];
}
