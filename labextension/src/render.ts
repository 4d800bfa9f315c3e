import base from "./common/base.css";
import { element, notice } from "./common/dom";
import type { Source } from "./common/source";
import explorer from "./explorer/explorer.css";
import type { ExplorerSnapshot } from "./explorer/snapshot";
import { explorerView } from "./explorer/view";
import graph from "./graph/graph.css";
import type { GraphSnapshot } from "./graph/snapshot";
import { graphView } from "./graph/view";
import type { TapeSnapshot } from "./tape/snapshot";
import tape from "./tape/tape.css";
import { tapeView } from "./tape/view";
import { comparisonView } from "./tensor/comparison";
import type { ComparisonSnapshot, TensorSnapshot } from "./tensor/snapshot";
import tensor from "./tensor/tensor.css";
import { tensorView } from "./tensor/view";

export type Snapshot =
  TensorSnapshot | ComparisonSnapshot | GraphSnapshot | TapeSnapshot | ExplorerSnapshot;

const sheet = new CSSStyleSheet();
sheet.replaceSync(base + tensor + graph + tape + explorer);
document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];

const OWN_KEYS = /^(Arrow\w+|Home|End|Enter| )$/;

/** Builds the view of a snapshot. It listens only to its own elements, so it needs no disposal. */
export function render(snapshot: Snapshot, source: Source): HTMLElement {
  const root = element("div", "wb-view");
  try {
    root.append(view(snapshot, source));
  } catch (error) {
    root.append(notice(`This output cannot be shown: ${error}`));
  }
  // A notebook would take these keys to move between cells. It still gets Shift+Enter and the like.
  root.addEventListener("keydown", (event) => {
    const modified = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey;
    if (!modified && OWN_KEYS.test(event.key)) event.stopPropagation();
  });
  return root;
}

function view(snapshot: Snapshot, source: Source): HTMLElement {
  switch (snapshot.kind) {
    case "tensor":
      return tensorView(snapshot, source, true);
    case "comparison":
      return comparisonView(snapshot, source);
    case "graph":
      return graphView(snapshot, source);
    case "tape":
      return tapeView(snapshot, source);
    case "explorer":
      return explorerView(snapshot, source);
    default:
      throw new Error("it was made by a newer version of Tensor Workbench");
  }
}
