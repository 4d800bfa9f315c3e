import { expect, test } from "vitest";
import { likesOf } from "./likes";
import type { Box } from "./snapshot";

/** Step `n` of a loop, whose op has two results and a weight. */
function step(n: number): Box[] {
  const parts: Partial<Box>[] = [
    { id: "rest0", kind: "rest", label: `${n} earlier blocks`, value: n },
    { id: `value${n}`, kind: "variable" },
    { id: `op${n}[0]`, kind: "op", inputs: ["rest0", `value${n}`], holds: [`value${n}`] },
    { id: `op${n}[1]`, kind: "op" },
    { id: `rest${n + 1}`, kind: "rest", label: `${9 - n} later blocks`, value: 9 },
  ];
  const outside = { id: "op99", kind: "op", parent: null, inputs: [] };
  return [...parts.map((part) => ({ parent: "loop", ...part })), outside] as Box[];
}

test("an op's results, its weight and the folded steps have their likes in the next step", () => {
  expect(likesOf(step(1), step(2), { op1: "op2" })).toEqual({
    op1: "op2",
    "op1[0]": "op2[0]",
    "op1[1]": "op2[1]",
    value1: "value2",
    rest0: "rest0",
    rest2: "rest3",
  });
});
