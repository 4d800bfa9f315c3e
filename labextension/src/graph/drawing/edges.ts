import { svg } from "../../ui/svg";
import type { Edge, Layout, Point } from "./layout";
import type { Flow } from "./sizes";

const ARROW = { length: 4, halfWidth: 3 };
const CORNER = 7;

export function drawEdges(layout: Layout, flow: Flow): [SVGElement, Map<Edge, SVGElement>] {
  const paths = new Map<Edge, SVGElement>();
  const picture = svg("svg", { width: layout.width, height: layout.height });
  for (const edge of layout.edges) {
    const { flows, fails, points } = edge;
    const path = svg("path", { class: "wb-edge", d: arrow(points, flow) });
    // Where edges merge, one that carried a gradient lies on top.
    path.classList.toggle("wb-flows", flows);
    path.classList.toggle("wb-fails", fails);
    paths.set(edge, path);
    if (flows || fails) picture.append(path);
    else picture.prepend(path);
  }
  return [picture, paths];
}

/** Right angles are rounded, and a slanting step is a curve that starts and ends with the flow. */
export function arrow(all: Point[], flow: Flow): string {
  const points = corners(all);
  const [previous, last] = points.slice(-2);
  if (!previous || !last) return "";
  const tip = towards(last, previous, 1);
  const steps = points.map((point, i) => {
    const [before, after] = [points[i - 1], points[i + 1]];
    if (!before) return `M${text(point)}`;
    if (!isSquare(before, point)) {
      const middle = { x: (before.x + point.x) / 2, y: (before.y + point.y) / 2 };
      const handle = ({ x, y }: Point) =>
        flow === "down" ? { x, y: middle.y } : { x: middle.x, y };
      return `C${text(handle(before), handle(point), point)}`;
    }
    if (!after) return `L${text(tip)}`;
    if (!isSquare(point, after)) return `L${text(point)}`;
    const radius = Math.min(CORNER, distance(before, point) / 2, distance(point, after) / 2);
    return `L${text(towards(point, before, radius))}Q${text(point, towards(point, after, radius))}`;
  });
  const base = towards(tip, previous, ARROW.length);
  const spread = ARROW.halfWidth / ARROW.length;
  const [x, y] = [(tip.y - base.y) * spread, (base.x - tip.x) * spread];
  const barbs = [1, -1].map((side) => ({ x: base.x + side * x, y: base.y + side * y }));
  return steps.join("") + barbs.map((barb) => `M${text(barb)}L${text(tip)}`).join("");
}

/** Without the points that lie on a straight line between their neighbours. */
function corners(points: Point[]): Point[] {
  const kept: Point[] = [];
  for (const point of points) {
    const [last, before] = [kept.at(-1), kept.at(-2)];
    if (last && distance(last, point) < 0.5) continue;
    const isInLine = (axis: "x" | "y") =>
      last && before && near(before[axis], last[axis]) && near(last[axis], point[axis]);
    if (isInLine("x") || isInLine("y")) kept.pop();
    kept.push(point);
  }
  return kept;
}

const near = (a: number, b: number) => Math.abs(a - b) <= 0.5;
const isSquare = (a: Point, b: Point) => near(a.x, b.x) || near(a.y, b.y);
const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

function towards(from: Point, to: Point, by: number): Point {
  const share = by / (distance(from, to) || 1);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function text(...points: Point[]): string {
  return points.map(({ x, y }) => `${+x.toFixed(1)} ${+y.toFixed(1)}`).join(" ");
}
