import { element, muted, notice } from "../common/dom";
import { follow } from "../common/selection";
import type { Source } from "../common/source";
import { Explorer } from "./explorer";
import { identity, statistics } from "./header";
import { spreadOf } from "./look";
import type { Pane } from "./pane";
import type { TensorSnapshot } from "./snapshot";

/** A tensor inside another view, or with `standalone` an output of its own that obeys a selection. */
export function tensorView(snapshot: TensorSnapshot, source: Source, standalone = false) {
  const header = element("div", "wb-row wb-header", identity(snapshot));
  const view = element("div", "wb-stack wb-tensor", header);
  const { tile, state, shape } = snapshot;
  if (state || tile === null) {
    if (state) view.append(notice(state.message));
    else header.append(muted("no elements"));
    return view;
  }

  const spread = spreadOf(snapshot);
  const explorer = new Explorer([{ snapshot: { ...snapshot, tile }, spread, source }]);
  const { controls, caption, panes, failure } = explorer;
  view.append(controls.node, caption, ...panes.map((pane) => pane.node), failure);
  if (standalone) follow(view, (selection) => explorer.obey(selection));
  // A lone element is its own summary, and needs no colour.
  if (shape.every((size) => size === 1)) view.classList.add("wb-lone");
  else header.append(...panes.map((pane) => linkedStatistics(pane, explorer, controls.toggle)));
  return view;
}

export function linkedStatistics(pane: Pane, explorer: Explorer, ...after: Node[]): HTMLElement {
  const row = statistics(
    pane.snapshot,
    (target) => explorer.seek(pane, target),
    (index) => explorer.jump(pane, index),
  );
  row.append(...after);
  return row;
}
