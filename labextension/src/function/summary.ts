/** What one pass did, in words. */

import { button, element, muted } from "../common/dom";
import { formatCount, plural } from "../common/format";
import type { Change } from "../graph/snapshot";
import type { Stage, Tally } from "./snapshot";

const PURPOSES = new Map([
  ["fold", "Runs, once, the ops whose inputs are all constants."],
  ["simplify", "Drops ops that cannot change their operand, such as x * 1."],
  ["cse", "Computes a repeated expression once."],
  ["dead", "Drops what no result or assignment needs."],
  ["fuse", "Joins elementwise ops, to make one pass over memory."],
  ["plan", "Frees each result after its last use."],
]);

/** Goes to occurrence number `at`. */
type Go = (change: Change, op: string, at: number) => void;

export function passSummary(stage: Stage, before: Stage | undefined, go: Go): HTMLElement[] {
  if (!before) return [muted("The ops as your Python ran them.")];
  const { removed, fused } = stage.changes;
  // Each fused node is one op in place of its parts.
  const nodes = stage.ops - before.ops + (fused?.count ?? 0) + (removed?.count ?? 0);
  const row = (change: Change, verb: string, result = "") => {
    const tally = stage.changes[change];
    return tally && changeRow(`${verb} ${plural(tally.count, "op")}${result}:`, change, tally, go);
  };
  const rows = [
    row("removed", "Removed"),
    row("added", "Added"),
    row("fused", "Fused", ` into ${formatCount(nodes)}`),
  ].filter((made) => made !== undefined);
  const purpose = muted(PURPOSES.get(stage.name) ?? "A pass of your own.");
  if (rows.length > 0 || stage.plan) return [purpose, ...rows];
  const outcome = stage.name === "plan" ? "Here it saves nothing." : "It removed no op.";
  return [purpose, element("span", "", outcome)];
}

function changeRow(text: string, change: Change, { count, kinds }: Tally, go: Go): HTMLElement {
  const links = kinds.map(([op, times]) => {
    let presses = 0;
    const label = times > 1 ? `${op} ×${formatCount(times)}` : op;
    const link = button("wb-link wb-code", () => go(change, op, presses++ % times), label);
    link.title = "Go to each in turn";
    return link;
  });
  const others = kinds.reduce((left, [, times]) => left - times, count);
  const rest = others > 0 && muted(`and ${formatCount(others)} more`);
  return element("span", "wb-row wb-deed", text, ...links, rest);
}
