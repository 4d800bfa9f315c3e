import { Graph, layout } from "@dagrejs/dagre";
import { formatShape } from "../common/format";
import type { Box } from "./snapshot";

export interface Point {
  x: number;
  y: number;
}

export interface Frame extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** From left to right. The frame of an open box surrounds those of its parts. */
  frames: [Box, Frame][];
  /** An edge flows if a gradient went back along any of those that are folded into it. */
  edges: { flows: boolean; points: Point[] }[];
}

// In pixels. Boxes are set in a monospaced font, so their text need not be measured.
const BOX = { height: 40, padding: 20, toggle: 20, labelCharacter: 7.3, shapeCharacter: 6.1 };
const LONGEST_LABEL = 28;
// Aligned to one side, a chain of ops runs straight instead of stepping down at each input.
const SPACING = {
  rankdir: "LR",
  align: "UL",
  nodesep: 16,
  edgesep: 14,
  ranksep: 30,
  marginx: 14,
  marginy: 18,
};

/** Places the boxes that are in sight when the composed ops in `open` show their parts. */
export function arrange(boxes: Box[], open: ReadonlySet<string>): Layout {
  // Each box is drawn as itself, or as the outermost closed op around it.
  const drawnAs = new Map<string, Box>();
  for (const box of boxes) {
    const outer = box.parent === null ? undefined : drawnAs.get(box.parent);
    drawnAs.set(box.id, outer && !open.has(outer.id) ? outer : box);
  }
  const visible = boxes.filter((box) => drawnAs.get(box.id) === box);

  const graph = new Graph({ compound: true }).setGraph({ ...SPACING });
  for (const box of visible) {
    graph.setNode(box.id, open.has(box.id) ? {} : { width: widthOf(box), height: BOX.height });
    if (box.parent !== null) graph.setParent(box.id, box.parent);
  }
  const reached = new Set(boxes.filter((box) => box.has_gradient).map((box) => box.id));
  const edges = new Map<string, { from: Box; to: Box; flows: boolean }>();
  for (const box of boxes) {
    for (const input of box.inputs) {
      const [from, to] = [drawnAs.get(input), drawnAs.get(box.id)];
      if (!from || !to || from === to) continue;
      graph.setEdge(from.id, to.id, {});
      const key = `${from.id} ${to.id}`;
      const flows = edges.get(key)?.flows || (reached.has(input) && reached.has(box.id));
      edges.set(key, { from, to, flows });
    }
  }
  layout(graph);

  const frameOf = (box: Box): Frame => {
    const { x, y, width, height } = graph.node(box.id);
    return { x: x - width / 2, y: y - height / 2, width, height };
  };
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    frames: visible
      .map((box): [Box, Frame] => [box, frameOf(box)])
      .sort(([, a], [, b]) => a.x - b.x),
    edges: [...edges.values()].map(({ from, to, flows }) => {
      const [start, end] = [frameOf(from), frameOf(to)];
      // Dagre ends an edge anywhere on a box. The middles of the sides make a calmer picture.
      const route: Point[] = graph.edge(from.id, to.id).points;
      const points = [
        { x: start.x + start.width, y: start.y + start.height / 2 },
        ...(route.length > 3 ? route.slice(1, -1) : []),
        { x: end.x, y: end.y + end.height / 2 },
      ];
      return { flows, points };
    }),
  };
}

export function subtitle({ shape, results }: Box): string {
  if (results) return `${results.length} results`;
  return shape.length === 0 ? "scalar" : formatShape(shape);
}

function widthOf(box: Box): number {
  const label = Math.min(box.label.length, LONGEST_LABEL) * BOX.labelCharacter;
  const shape = Math.min(subtitle(box).length, LONGEST_LABEL) * BOX.shapeCharacter;
  return (
    Math.ceil(Math.max(label, shape)) + BOX.padding + (box.kind === "composed" ? BOX.toggle : 0)
  );
}
