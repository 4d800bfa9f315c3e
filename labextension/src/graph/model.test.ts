import { expect, test, vi } from "vitest";
import { GraphModel } from "./model";
import type { Graph } from "./snapshot";

test("an open model that holds only a pile stays in sight when a loop forms around it", async () => {
  const before = {
    boxes: [
      { id: "composed0-0", kind: "composed", parent: null },
      { id: "repeat0-1", kind: "repeat", parent: "composed0-0", node: 7 },
    ],
    folds: { open: { "composed0-0": 0 } },
  } as unknown as Graph;
  const after = { boxes: [{ id: "repeat0-0", kind: "repeat", parent: null }] } as Graph;
  const source = vi.fn().mockResolvedValue({ result: { graph: after } });
  await new GraphModel(before, source, () => {}).grow(after);
  expect(source).toHaveBeenCalledWith("unfold", expect.objectContaining({ node: 7 }));
});
