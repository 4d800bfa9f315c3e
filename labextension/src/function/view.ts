import { button, element, hbox, muted, vbox } from "../common/dom";
import { formatCount } from "../common/format";
import type { Source } from "../common/source";
import { frozenList, rerunNote } from "./frozen";
import { ProgramView } from "./program";
import type { FunctionMethods, FunctionSnapshot, Program } from "./snapshot";

/** The function, or a body that was opened from the level before. */
interface Level {
  title: string;
  view: ProgramView;
}

export function functionView(
  snapshot: FunctionSnapshot,
  source: Source<FunctionMethods>,
): HTMLElement {
  const { name, program, traces, frozen = [], frozen_count = 0, rerun_reason } = snapshot;
  if (program === null) return untraced(name);
  const [header, stage] = [hbox(""), element("div", "")];
  const status = muted(traces > 1 ? `the latest used of ${formatCount(traces)} traces` : "");
  status.classList.add("wb-status");

  const show = (levels: Level[], here: Level) => {
    const crumbs = levels.flatMap((level, depth) => {
      const back = () => show(levels.slice(0, depth), level);
      return [button("wb-link wb-name", back, level.title), muted("›")];
    });
    const trail = element("nav", "wb-row wb-trail", ...crumbs);
    trail.append(element("span", "wb-name", here.title));
    const hadFocus = whole.contains(document.activeElement);
    header.replaceChildren(trail, status, here.view.tools);
    stage.replaceChildren(here.view.node);
    if (hadFocus) stage.querySelector("input")?.focus({ preventScroll: true });
  };
  const enter = (levels: Level[], path: number[], title: string, shown: Program) => {
    const view = new ProgramView(shown, path, source, async ({ name, number }, box) => {
      const deeper = [...path, number];
      const body = shown.bodies[number] ?? (await source("body", { path: deeper })).result;
      enter([...levels, here], deeper, `${box.label}: ${name}`, body);
    });
    const here = { title, view };
    show(levels, here);
  };

  const footer = rerun_reason ? rerunNote(rerun_reason) : frozenList(frozen, frozen_count, source);
  const whole = vbox("wb-graph wb-function", header, stage, footer);
  enter([], [], name, program);
  return whole;
}

function untraced(name: string): HTMLElement {
  const advice = element(
    "span",
    "wb-muted",
    "has no graph yet. Call it and show it again, or pass its arguments to ",
    element("span", "wb-code wb-quoted", ".graph(…)"),
    ", which runs no op.",
  );
  return hbox("wb-function", element("span", "wb-name", name), advice);
}
