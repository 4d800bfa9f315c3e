import { expect, test } from "vitest";
import type { Box } from "../snapshot";
import { plain } from "./export";
import { arrange, type Point, type Rect } from "./layout";
import { focusedOn, sceneOf } from "./scene";
import type { Flow } from "./sizes";

function box(id: string, kind: Box["kind"], fields: Partial<Box> = {}): Box {
  return { id, kind, label: id, parent: null, inputs: [], value: 0, shape: [], ...fields } as Box;
}

/** Three residual blocks, which all take one mask and each have a weight. */
const MODEL = [
  box("x", "constant", { shape: [4] }),
  box("mask", "run", { aside: true, ops: 30 }),
  ...[0, 1, 2].flatMap((i) => {
    const [parent, input, w] = [`block${i}`, i ? `add${i - 1}` : "x", `h.${i}.weight`];
    return [
      box(w, "variable"),
      box(parent, "composed", { path: `h.${i}`, ops: 3, holds: [w] }),
      box(`norm${i}`, "op", { parent, inputs: [input, w], holds: [w] }),
      box(`attend${i}`, "op", { parent, inputs: [`norm${i}`, "mask"] }),
      box(`add${i}`, "op", { parent, inputs: [`attend${i}`, input] }),
    ];
  }),
];

const laidOut = (boxes: Box[], open: string[], flow: Flow) =>
  arrange(sceneOf(boxes, new Set(open)), { flow, thumbnails: null });

test("a stack runs straight, whichever of its blocks are open", () => {
  for (const open of [[], ["block1"], ["block0", "block1", "block2"]]) {
    const { frames } = laidOut(MODEL, open, "down");
    const main = frames.filter(([{ id }]) => id !== "mask" && !open.includes(id));
    expect(main).toHaveLength(4 + 2 * open.length);
    expect(new Set(main.map(([, { x, width }]) => x + width / 2)).size).toBe(1);
  }
});

test("a parameter is inside the box that uses it, and has no edge", () => {
  const holders = (...open: string[]) =>
    [...sceneOf(MODEL, new Set(open)).held].map(([{ id }, [held]]) => `${id} ${held?.id}`);
  expect(holders("block1")).toEqual(["block0 h.0.weight", "norm1 h.1.weight", "block2 h.2.weight"]);
  expect(laidOut(MODEL, [], "down").edges.map(({ from }) => from.kind)).not.toContain("variable");
});

test("a focus keeps one group, with what feeds it and what it feeds", () => {
  const { boxes, links } = focusedOn(sceneOf(MODEL, new Set(["block1"])), "block1");
  const ids = [...boxes.keys()].map(({ id }) => id);
  expect(ids).toEqual(["mask", "block0", "block1", "norm1", "attend1", "add1", "block2"]);
  expect(links.filter(({ to }) => to.id === "block2").map(({ from }) => from.id)).toEqual(["add1"]);
});

/** Ops with random operands, in randomly nested groups. */
function randomProgram(seed: number): Box[] {
  let state = seed;
  const below = (count: number) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const [boxes, groups, ops]: [Box[], string[], string[]] = [[], [], []];
  for (let i = 0; i < 30; i++) {
    if (below(4) === 0) groups.pop();
    if (below(4) === 0) {
      boxes.push(box(`group${i}`, "composed", { parent: groups.at(-1) ?? null }));
      groups.push(`group${i}`);
    }
    const inputs = Array.from(
      { length: ops.length && below(3) },
      () => ops[below(ops.length)] ?? "",
    );
    const label = "op".repeat(1 + below(8));
    boxes.push(box(`op${i}`, "op", { parent: groups.at(-1) ?? null, inputs, label }));
    ops.push(`op${i}`);
  }
  return boxes;
}

const isInside = ({ x, y }: Point, rect: Rect, margin: number) =>
  Math.abs(x - rect.x - rect.width / 2) < rect.width / 2 + margin &&
  Math.abs(y - rect.y - rect.height / 2) < rect.height / 2 + margin;

const overlap = (a: Rect, b: Rect) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

test.each<Flow>(["right", "down"])("going %s, edges join their boxes and cross none", (flow) => {
  for (let seed = 1; seed <= 60; seed++) {
    const boxes = randomProgram(seed);
    const groups = boxes.filter(({ kind }) => kind === "composed").map(({ id }) => id);
    const { frames, edges } = laidOut(boxes, groups, flow);
    const rects = new Map(frames);
    const ops = frames.filter(([{ kind }]) => kind === "op").map(([, rect]) => rect);
    expect(ops.filter((a) => ops.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    for (const { from, to, points } of edges) {
      expect(isInside(points[0] as Point, rects.get(from) as Rect, 1)).toBe(true);
      expect(isInside(points.at(-1) as Point, rects.get(to) as Rect, 1)).toBe(true);
      const steps = points.slice(1).map((end, i): Rect => {
        const { x, y } = points[i] as Point;
        const [width, height] = [Math.abs(end.x - x), Math.abs(end.y - y)];
        return { x: Math.min(x, end.x), y: Math.min(y, end.y), width, height };
      });
      expect(steps.filter((step) => ops.some((op) => overlap(step, shrunk(op))))).toEqual([]);
    }
  }
});

function shrunk({ x, y, width, height }: Rect): Rect {
  return { x: x + 1, y: y + 1, width: width - 2, height: height - 2 };
}

test("an exported colour is one that any drawing program reads", () => {
  expect(plain("color(srgb 1 0.5 0)")).toBe("rgb(255,128,0)");
  expect(plain("color(srgb 0.2 0.2 1 / 0.03)")).toBe("rgba(51,51,255,0.03)");
  expect(plain("rgb(25, 118, 210)")).toBe("rgb(25,118,210)");
  expect(plain("rgba(0, 0, 0, 0)")).toBe("none");
});
