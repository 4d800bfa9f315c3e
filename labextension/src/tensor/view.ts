import { element, muted, notice } from "../common/dom";
import { follow, type Selection } from "../common/selection";
import type { Source } from "../common/source";
import { DevicePicker } from "./controls/devices";
import { Steering } from "./controls/steering";
import type { Spread } from "./drawing/colour";
import { spreadOf } from "./drawing/look";
import { identity, statistics } from "./header";
import type { Pane } from "./pane";
import type { TensorSnapshot } from "./snapshot";

export interface TensorOptions {
  /** For an output of its own, which obeys the selection of its widget. */
  standalone?: boolean;
  /** The value in a recording that it is, or is a derivative of. Its views share their picks. */
  of?: Selection;
  /** Opens with this element picked and in sight. */
  at?: number[];
  /** For a colour scale that it shares with others. */
  spread?: Spread;
  /** Replaces the row with its name, shape, dtype and device. */
  title?: HTMLElement;
}

export function tensorView(snapshot: TensorSnapshot, source: Source, options: TensorOptions = {}) {
  const picker = snapshot.move && new DevicePicker(snapshot, snapshot.move, source);
  const title = options.title ?? identity(snapshot, picker?.toggle);
  const header = element("div", "wb-row wb-header", title);
  const view = element("div", "wb-stack wb-tensor", header, picker?.node ?? null);
  const { tile, state, shape } = snapshot;
  if (state || tile === null) {
    if (state) view.append(notice(state.message));
    else header.append(muted("no elements"));
    return view;
  }

  const spread = options.spread ?? spreadOf(snapshot);
  const steering = new Steering([{ snapshot: { ...snapshot, tile }, spread, source }], options.of);
  const { controls, caption, panes, failure } = steering;
  view.append(controls.node, caption, ...panes.map((pane) => pane.node), failure);
  if (options.standalone || options.of) follow(view, (selection) => steering.obey(selection));
  if (options.at) steering.select(options.at);
  // A lone element is its own summary, and needs no colour.
  if (shape.every((size) => size === 1)) view.classList.add("wb-lone");
  else header.append(...panes.map((pane) => linkedStatistics(pane, steering, controls.toggle)));
  return view;
}

export function linkedStatistics(pane: Pane, steering: Steering, ...after: Node[]): HTMLElement {
  const row = statistics(
    pane.snapshot,
    (target) => steering.seek(pane, target),
    (index) => steering.jump(pane, index),
  );
  row.append(...after);
  return row;
}
