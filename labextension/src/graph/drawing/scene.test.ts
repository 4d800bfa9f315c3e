import { expect, test } from "vitest";
import type { Box } from "../snapshot";
import { arrange } from "./layout";
import { sceneOf } from "./scene";
import { trace } from "./trace";

function box(id: string, kind: Box["kind"], fields: Partial<Box> = {}): Box {
  return { id, kind, label: id, parent: null, inputs: [], value: 0, shape: [], ...fields } as Box;
}

/** `loss = sum(tanh(x @ w))`, with the product two groups deep. */
const BOXES = [
  box("x", "constant"),
  box("unused", "constant"),
  box("w", "variable", { has_gradient: true }),
  box("layer", "composed"),
  box("linear", "composed", { parent: "layer" }),
  box("matmul", "op", { parent: "linear", inputs: ["x", "w"], has_gradient: true }),
  box("tanh", "op", { parent: "layer", inputs: ["matmul"], has_gradient: true }),
  box("sum", "op", { inputs: ["tanh"] }),
];

function drawn(boxes: Box[], ...open: string[]) {
  const scene = sceneOf(boxes, new Set(open));
  return {
    paths: [...scene.boxes].map(([own, groups]) => [...groups, own].map(({ id }) => id).join("/")),
    links: scene.links.map(({ from, to, flows }) => `${from.id} ${flows ? "=>" : "->"} ${to.id}`),
  };
}

test("a closed group takes its parts' links, and a leaf that nothing uses is left out", () => {
  expect(drawn(BOXES)).toEqual({
    paths: ["x", "w", "layer", "sum"],
    links: ["x -> layer", "w => layer", "layer -> sum"],
  });
});

test("a group that is open inside a closed one stays hidden", () => {
  expect(drawn(BOXES, "linear")).toEqual(drawn(BOXES));
});

test("a variable goes in the innermost open group that holds all its users", () => {
  expect(drawn(BOXES, "layer").paths).toContain("layer/w");
  expect(drawn(BOXES, "layer", "linear").paths).toContain("layer/linear/w");
  const decayed = [...BOXES, box("decay", "op", { inputs: ["w"] })];
  expect(drawn(decayed, "layer", "linear").paths).toContain("w");
});

test("a variable that a closed loop updates is drawn once", () => {
  const loop = [
    box("w0", "variable", { gradient: 7 }),
    box("w1", "variable", { gradient: 7 }),
    box("loop", "repeat"),
    box("first", "op", { parent: "loop", inputs: ["w0"] }),
    box("second", "op", { parent: "loop", inputs: ["w1"] }),
  ];
  expect(drawn(loop).links).toEqual(["w0 -> loop"]);
  expect(drawn(loop, "loop").links).toEqual(["w0 -> first", "w1 -> second"]);
});

test("the random state stays inside the closed group that draws from it", () => {
  const draws = [0, 1].flatMap((i) => [
    box(`state${i}`, "variable", { parent: "dropout", gradient: 7 }),
    box(`draw${i}`, "op", { parent: "dropout", inputs: [`state${i}`] }),
  ]);
  expect(drawn([box("dropout", "composed"), ...draws])).toEqual({ paths: ["dropout"], links: [] });
});

test("a model's input is drawn while a later block is open, but a loop's earlier data is not", () => {
  const links = (label: string) =>
    drawn([box("x", "constant"), box("rest", "rest", { label, inputs: ["x"] })]).links;
  expect(links("2 earlier blocks")).toEqual(["x -> rest"]);
  expect(links("2 earlier steps")).toEqual([]);
});

test("edges run to the right, and a trace follows them one way", () => {
  const { edges } = arrange(sceneOf(BOXES, new Set(["layer"])), {
    flow: "right",
    thumbnails: null,
  });
  for (const { points } of edges) expect(points.at(-1)?.x).toBeGreaterThan(points[0]?.x ?? NaN);
  const from = new Set(["linear"]);
  expect(trace(edges, from, "upstream")).toEqual(new Set(["linear", "x", "w"]));
  expect(trace(edges, from, "downstream")).toEqual(new Set(["linear", "tanh", "sum"]));
});
