import { curveBumpX, line } from "d3-shape";
import { svg } from "../../ui/svg";
import type { Edge, Layout, Point } from "./layout";

const ARROW = { length: 6, halfWidth: 3 };

export function drawEdges({ width, height, edges }: Layout): [SVGElement, Map<Edge, SVGElement>] {
  const paths = new Map<Edge, SVGElement>();
  const picture = svg("svg", { width, height });
  for (const edge of edges) {
    const { flows, fails, points } = edge;
    const path = svg("path", { class: "wb-edge", d: arrow(points) });
    // Where edges merge, one that carried a gradient lies on top.
    path.classList.toggle("wb-flows", flows);
    path.classList.toggle("wb-fails", fails);
    paths.set(edge, path);
    if (flows || fails) picture.append(path);
    else picture.prepend(path);
  }
  return [picture, paths];
}

/** A curve that is level at each of the points, with an arrowhead at the last. */
function arrow(points: Point[]): string {
  const { length, halfWidth } = ARROW;
  const shaft = points.map(({ x, y }, i): [number, number] => [
    i + 1 < points.length ? x : x - length,
    y,
  ]);
  const barb = length - 2;
  return `${line().curve(curveBumpX)(shaft)}h${length - 1}m${-barb} ${-halfWidth}l${barb} ${halfWidth}l${-barb} ${halfWidth}`;
}
