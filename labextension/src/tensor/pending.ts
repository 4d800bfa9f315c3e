import { changesOf } from "../common/changes";
import { element, muted, notice } from "../common/dom";
import { onRewrite } from "../common/rewrite";
import { reason, type Source } from "../common/source";
import { onScreen } from "../common/visibility";
import { componentsView } from "./components";
import type {
  DeviceMethods,
  LabelMethods,
  PartMethods,
  PendingMethods,
  TensorSnapshot,
} from "./snapshot";
import { tensorView } from "./view";

/** A tensor whose op was still queued. Its elements, or its failure, come in when there are any. */
export function pendingView(
  snapshot: TensorSnapshot,
  source: Source<PendingMethods & PartMethods & DeviceMethods & LabelMethods>,
): HTMLElement {
  const view = tensorView(snapshot, source);
  const status = element("div", "", muted("Its op is queued. The elements will show here."));
  view.append(status);
  outcomeOf(view, source).then(
    (made) => {
      const filled =
        made.kind === "components"
          ? componentsView(made, source)
          : tensorView(made, source, { standalone: source });
      // The saved output catches up a moment later, which should not lose the user's place.
      onRewrite(filled, made.kind, () => true);
      view.replaceWith(filled);
    },
    (error) => status.replaceChildren(notice(`It was shown before its op ran. ${reason(error)}`)),
  );
  return view;
}

async function outcomeOf(view: HTMLElement, source: Source<PendingMethods>) {
  const nextChange = changesOf(source);
  for (;;) {
    await onScreen(view);
    const { outcome } = (await source("outcome", {})).result;
    if (outcome) return outcome;
    await nextChange();
  }
}
