import { hbox, muted, notice, vbox } from "../common/dom";
import { follow, type Selection } from "../common/selection";
import type { Source } from "../common/source";
import { Controller } from "./controller";
import { devicePicker } from "./controls/devices";
import type { Domain } from "./drawing/colour";
import { domainOf } from "./drawing/encoding";
import { heading, identity, statistics } from "./header";
import { isFilled } from "./panel";
import type { DeviceMethods, LabelMethods, TensorMethods, TensorSnapshot } from "./snapshot";

export interface TensorOptions {
  /** For an output of its own, which offers the kernel's devices and obeys its widget's selection. */
  standalone?: Source<DeviceMethods & LabelMethods>;
  /** The value in a recording that it is, or is a derivative of. Its views share their picks. */
  of?: Selection;
  /** Opens with this element picked and in sight. */
  at?: number[];
  /** For a colour scale that it shares with others. */
  domain?: Domain;
  /** Replaces the row with its name, shape, dtype and device. */
  title?: HTMLElement;
}

export function tensorView(
  snapshot: TensorSnapshot,
  source: Source<TensorMethods>,
  options: TensorOptions = {},
) {
  const { standalone } = options;
  const { presentation } = snapshot;
  const picker = standalone && snapshot.move && devicePicker(snapshot, snapshot.move, standalone);
  const title = options.title ?? identity(snapshot, picker?.toggle);
  const header = hbox("wb-header", title);
  const view = vbox("wb-tensor", heading(presentation), header, picker?.node ?? null);
  const { state, shape } = snapshot;
  if (state || !isFilled(snapshot)) {
    if (state) view.append(notice(state.message));
    else header.append(muted("no elements"));
    return view;
  }

  const domain = options.domain ?? domainOf(snapshot);
  const controller = new Controller([{ snapshot, domain, source }], {
    of: options.of,
    presentation,
    labels: standalone,
  });
  const { controls, caption, panels, failure } = controller;
  view.append(controls.node, caption, ...panels.map((panel) => panel.node), failure);
  if (standalone || options.of) follow(view, (selection) => controller.follow(selection));
  if (options.at) controller.select(options.at);
  // A lone element is its own summary, and needs no colour.
  if (shape.every((size) => size === 1)) view.classList.add("wb-lone");
  else header.append(...panels.map((panel) => statistics(panel, controller, controls.toggle)));
  return view;
}
