import { element } from "../common/dom";
import { follow } from "../common/selection";
import type { Source } from "../common/source";
import { Figure } from "./figure";
import type { ExplorerMethods, ExplorerSnapshot } from "./snapshot";

declare global {
  interface HTMLElementEventMap {
    /** How a widget hands over the snapshot that follows an edit. */
    "wb-redraw": CustomEvent<ExplorerSnapshot>;
  }
}

export function explorerView(
  snapshot: ExplorerSnapshot,
  source: Source<ExplorerMethods>,
): HTMLElement {
  let figure = new Figure(snapshot, source);
  const view = element("div", "wb-op-explorer", figure.node);
  view.addEventListener("wb-redraw", ({ detail }) => {
    figure = new Figure(detail, source);
    view.replaceChildren(figure.node);
  });
  follow(view, (selection) => figure.follow(selection));
  return view;
}
