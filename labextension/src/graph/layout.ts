import { Graph, layout } from "@dagrejs/dagre";
import { sizeOf } from "./box";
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
  edges: Edge[];
}

export interface Edge {
  from: Box;
  to: Box;
  /** Whether a gradient went back along any of those that are folded into it. */
  flows: boolean;
  /** Whether it carries an operand of an op that failed. */
  fails: boolean;
  points: Point[];
}

// Aligned to one side, a chain of ops runs straight instead of stepping down at each input.
const SPACING = {
  rankdir: "LR",
  align: "UL",
  nodesep: 18,
  edgesep: 14,
  ranksep: 30,
  marginx: 14,
  marginy: 20,
};

/** Places the boxes that are in sight when the groups in `open` show their parts. */
export function arrange(boxes: Box[], open: ReadonlySet<string>): Layout {
  // Each box is drawn as itself, or as the outermost closed group around it.
  const drawnAs = new Map<string, Box>();
  for (const box of boxes) {
    const outer = box.parent === null ? undefined : drawnAs.get(box.parent);
    drawnAs.set(box.id, outer && !open.has(outer.id) ? outer : box);
  }
  mergeVariables(boxes, drawnAs);
  const visible = boxes.filter((box) => drawnAs.get(box.id) === box);

  const graph = new Graph({ compound: true }).setGraph({ ...SPACING });
  for (const box of visible) {
    graph.setNode(box.id, open.has(box.id) ? {} : sizeOf(box));
    if (box.parent !== null) graph.setParent(box.id, box.parent);
  }
  const reached = new Set(boxes.filter((box) => box.has_gradient).map((box) => box.id));
  const edges = new Map<string, Omit<Edge, "points">>();
  for (const box of boxes) {
    for (const input of box.inputs) {
      const [from, to] = [drawnAs.get(input), drawnAs.get(box.id)];
      if (!from || !to || from === to) continue;
      graph.setEdge(from.id, to.id, {});
      const key = `${from.id} ${to.id}`;
      const flows = edges.get(key)?.flows || (reached.has(input) && reached.has(box.id));
      const fails = edges.get(key)?.fails || (box.kind === "op" && box.error !== undefined);
      edges.set(key, { from, to, flows, fails });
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
    edges: [...edges.values()].map((edge) => {
      const { from, to } = edge;
      const [start, end] = [frameOf(from), frameOf(to)];
      // Dagre ends an edge anywhere on a box. The middles of the sides make a calmer picture.
      const route: Point[] = graph.edge(from.id, to.id).points;
      const points = [
        { x: start.x + start.width, y: start.y + start.height / 2 },
        ...(route.length > 3 ? route.slice(1, -1) : []),
        { x: end.x, y: end.y + end.height / 2 },
      ];
      return { ...edge, points };
    }),
  };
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
