import { button, element, notice } from "../common/dom";
import { announce, deliver, follow } from "../common/selection";
import type { Source } from "../common/source";
import { graphView } from "../graph/view";
import type { Step, TapeSnapshot } from "./snapshot";
import { Walk } from "./walk";
import { TITLES } from "./words";

const NO_PASS =
  "There are no steps yet. Call tape.gradient, or run wb.grad or wb.jvp inside wb.record(), " +
  "and display this again.";

/** The graph, and the steps of one pass at a time. Each follows what is picked in the other. */
export function tapeView(snapshot: TapeSnapshot, source: Source): HTMLElement {
  const { recording, passes } = snapshot;
  const forGraph: Source = (method, args) => source("graph", { method, args });
  const graph = element("div", "", graphView(snapshot.graph, forGraph, { inspector: false }));
  // The controls go on top: the graph grows as steps unfold it, and would move them about.
  const controls = element("div", "wb-stack");
  const panel = element("div", "wb-tape-panel");
  const view = element("div", "wb-stack wb-tape", controls, graph, panel);
  if (passes.length === 0) {
    panel.append(notice(NO_PASS));
    return view;
  }

  const onStep = ({ node, results }: Step) =>
    announce(panel, { recording, node, value: results[0]?.value ?? null });
  const walks = passes.map((pass) => new Walk(pass, source, onStep));
  let current: Walk | undefined;
  const choose = (chosen: number, isOwn: boolean) => {
    current?.close();
    current = walks[chosen];
    for (const [i, walk] of walks.entries())
      walk.controls.hidden = walk.details.hidden = i !== chosen;
    for (const [i, tab] of tabs.entries()) tab.ariaPressed = String(i === chosen);
    current?.open(isOwn);
  };
  const tabs = passes.map(({ mode }, i) =>
    button("wb-tape-tab", () => choose(i, true), TITLES[mode]),
  );
  if (tabs.length > 1) controls.append(element("div", "wb-row wb-tape-tabs", ...tabs));
  controls.append(...walks.map((walk) => walk.controls));
  panel.append(...walks.map((walk) => walk.details));
  choose(0, false);

  // Opening is no choice of the user's, so only this view's own graph hears of it.
  const first = passes[0]?.steps[0];
  if (first) deliver(graph, { recording, node: first.node, value: first.results[0]?.value });
  follow(panel, (selection) => {
    // A selection that names no recording was set on this view's own widget.
    if ((selection.recording ?? recording) === recording) void current?.follow(selection);
  });
  return view;
}
