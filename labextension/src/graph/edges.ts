import type { Edge, Layout, Point } from "./layout";

const SVG = "http://www.w3.org/2000/svg";
const ARROW = { length: 6, halfWidth: 3 };

export function drawEdges({ width, height, edges }: Layout): [SVGElement, Map<Edge, SVGElement>] {
  const paths = new Map<Edge, SVGElement>();
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("width", String(width));
  svg.setAttribute("height", String(height));
  for (const edge of edges) {
    const { flows, fails, points } = edge;
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("d", arrow(points));
    path.classList.add("wb-edge");
    // Where edges merge, one that carried a gradient lies on top.
    path.classList.toggle("wb-flows", flows);
    path.classList.toggle("wb-fails", fails);
    paths.set(edge, path);
    if (flows || fails) svg.append(path);
    else svg.prepend(path);
  }
  return [svg, paths];
}

/** A curve that is level at each of the points, with an arrowhead at the last. */
function arrow(points: Point[]): string {
  const curve = points.map(({ x, y }, i) => {
    const before = points[i - 1];
    if (!before) return `M${x} ${y}`;
    const end = i === points.length - 1 ? x - ARROW.length : x;
    const middle = (before.x + end) / 2;
    return `C${middle} ${before.y} ${middle} ${y} ${end} ${y}`;
  });
  const { length, halfWidth } = ARROW;
  const barb = length - 2;
  return `${curve.join("")}h${length - 1}m${-barb} ${-halfWidth}l${barb} ${halfWidth}l${-barb} ${halfWidth}`;
}
