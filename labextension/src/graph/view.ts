import { element, muted, notice } from "../common/dom";
import { formatCount, plural } from "../common/format";
import type { Source } from "../common/source";
import { Diagram } from "./diagram";
import { inspector, KIND_NAMES } from "./inspector";
import type { Box, BoxKind, GraphSnapshot } from "./snapshot";

const LEAVES: BoxKind[] = ["variable", "watched", "constant", "earlier"];

export interface GraphOptions {
  /** False for a view that embeds the graph and shows the selection in its own way. */
  inspector?: boolean;
}

export function graphView(
  snapshot: GraphSnapshot,
  source: Source,
  options: GraphOptions = {},
): HTMLElement {
  const { ops, omitted, boxes } = snapshot;
  const title = element("span", "wb-name", "Tape");
  const header = element("div", "wb-row", title, muted(plural(ops, "op")), legend(boxes));
  const view = element("div", "wb-stack wb-graph", header);
  if (omitted > 0) {
    const shown = plural(ops - omitted, "op");
    view.append(
      notice(`Showing the last ${shown}. The ${formatCount(omitted)} before them are left out.`),
    );
  }
  if (boxes.length === 0) return view;

  const details = element("div", "", muted("Click a box for its source line, value and gradient."));
  const diagram = new Diagram(boxes, (box) =>
    details.replaceChildren(inspector(box, snapshot, source)),
  );
  view.append(diagram.node);
  if (options.inspector !== false) view.append(details);
  return view;
}

function legend(boxes: Box[]): HTMLElement {
  const keys = LEAVES.filter((kind) => boxes.some((box) => box.kind === kind)).map((kind) => {
    const chip = element("span", "wb-chip");
    chip.dataset.kind = kind;
    return element("span", "wb-key", chip, KIND_NAMES[kind]);
  });
  if (boxes.some((box) => box.backward)) {
    keys.push(element("span", "wb-key", element("span", "wb-chip wb-backward"), "backward op"));
  }
  if (boxes.some((box) => box.has_gradient)) {
    keys.push(element("span", "wb-key", element("span", "wb-flow-key"), "gradient flowed back"));
  }
  return element("div", "wb-row wb-legend wb-graph-legend", ...keys);
}
