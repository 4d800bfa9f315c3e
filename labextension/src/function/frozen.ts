import { element, hbox, muted, notice } from "../common/dom";
import { formatCount } from "../common/format";
import { reason, type Source } from "../common/source";
import type { Frozen, FunctionMethods } from "./snapshot";

const FEW = 6;

/** The numbers and tensors that the trace took as constants. Many start folded. */
export function frozenList(
  saved: Frozen[],
  count: number,
  source: Source<FunctionMethods>,
): HTMLElement {
  if (count === 0) return element("div", "wb-frozen", muted("Nothing was frozen as a constant."));
  const [list, rest] = [hbox("wb-frozen-list"), notice()];
  const show = (rows: Frozen[], why = "") => {
    list.replaceChildren(...rows.map(entry));
    const missing = count - rows.length;
    rest.textContent = missing > 0 ? `${why} ${formatCount(missing)} more are not listed.` : "";
  };
  show(saved);
  const heading = element(
    "summary",
    "",
    `Frozen as constants: ${formatCount(count)}. `,
    muted("A change to one traces the function again."),
  );
  const view = element("details", "wb-frozen", heading, list, rest);
  view.open = count <= FEW;
  const complete = () =>
    source("frozen", {}).then(
      ({ result }) => show(result.rows),
      (error) => show(saved, reason(error)),
    );
  if (saved.length < count) view.addEventListener("toggle", complete, { once: true });
  return view;
}

/** What takes the list's place when the guards cannot stand in for the function's Python. */
export function rerunNote(why: string): HTMLElement {
  return element(
    "div",
    "wb-frozen wb-rerun",
    `Its Python runs at every call: ${why}. `,
    muted("This graph is reused while the ops stay the same. Constants that change become inputs."),
  );
}

function entry([name, description]: Frozen): HTMLElement {
  return element("span", "wb-code", name, muted(` = ${description}`));
}
