import { element } from "../common/dom";
import { onRewrite } from "../common/rewrite";
import { follow } from "../common/selection";
import type { Source } from "../common/source";
import { Figure } from "./figure";
import type { ExplorerMethods, ExplorerSnapshot } from "./snapshot";

export function explorerView(
  snapshot: ExplorerSnapshot,
  source: Source<ExplorerMethods>,
): HTMLElement {
  let figure = new Figure(snapshot, source);
  const view = element("div", "wb-op-explorer", figure.node);
  onRewrite<ExplorerSnapshot>(view, "explorer", (edited) => {
    figure = new Figure(edited, source);
    view.replaceChildren(figure.node);
    return true;
  });
  follow(view, (selection) => figure.follow(selection));
  return view;
}
