import { expect, test } from "vitest";
import type { GraphMethods } from "../graph/snapshot";
import type { TapeMethods } from "../tape/snapshot";
import type { TensorMethods } from "../tensor/snapshot";
import { embedded, type Source, type Transport, withArgs } from "./source";

/** It answers each request with the request itself. */
const echo: Transport = async (method, args) => ({
  result: { method, args } as never,
  buffers: [],
});
const graph: Source<GraphMethods> = echo;
const tape: Source<TapeMethods> = echo;

test("fixed arguments join those of each request", async () => {
  const tensor: Source<TensorMethods> = withArgs(graph, { part: "gradient", id: 7 });
  const { result } = await tensor("find", { target: "nan" });
  expect(result).toEqual({ method: "find", args: { target: "nan", part: "gradient", id: 7 } });
});

test("an embedded view's request travels inside the outer view's", async () => {
  const inTape = embedded(tape, "graph", {});
  const placement = embedded(inTape, "placement", {});
  const { result } = await placement("locate", { node: 3 });
  expect(result).toEqual({
    method: "graph",
    args: { method: "placement", args: { method: "locate", args: { node: 3 } } },
  });
});

// It is `tsc` that checks these: it fails on any marked line that it accepts.
test("a mistake in a request or a reply does not compile", async () => {
  // @ts-expect-error: there is no such method.
  await graph("inspekt", { value: 1, gradient: 1 });
  // @ts-expect-error: an argument is missing.
  await graph("inspect", { value: 1 });
  // @ts-expect-error: an argument has the wrong type.
  await graph("profile", { overlay: true, by: "layer" });
  // @ts-expect-error: the reply has no such field.
  (await graph("overlaid", { node: 1 })).result.nodes;
  // @ts-expect-error: that is a method of the graph, and not of the view inside it.
  await embedded(graph, "placement", {})("overlaid", { node: 1 });
  // @ts-expect-error: a graph's tensors are named by `part` and `id`.
  graph satisfies Source<TensorMethods>;
  // @ts-expect-error: one of the two is not enough.
  withArgs(graph, { id: 7 }) satisfies Source<TensorMethods>;
  // @ts-expect-error: there is no such part.
  withArgs(graph, { part: "weight", id: 7 }) satisfies Source<TensorMethods>;
});
