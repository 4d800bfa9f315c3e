import { expect, test } from "vitest";
import type { Transport } from "../common/source";
import { TreeModel } from "./model";
import type { Row } from "./snapshot";

const rows: Row[] = [1, 2, 3, 4, 5].map((id) => ({ id, name: `${id}`, kind: "array" }));
const root: Row = { id: 0, name: "", kind: "group", children: rows.length };

function model() {
  const starts: number[] = [];
  const source = async (_: string, { start }: { start: number }) => {
    starts.push(start);
    return { result: { parent: 0, start, rows: rows.slice(start, start + 2) }, buffers: [] };
  };
  const first = { parent: 0, start: 0, rows: rows.slice(0, 1) };
  return { starts, made: new TreeModel([first], source as unknown as Transport) };
}

test("a search loads pages only until it finds its row", async () => {
  const { starts, made } = model();
  expect(await made.firstChild(root, ({ id }) => id === 3)).toBe(rows[2]);
  expect([starts, made.remaining(root)]).toEqual([[1], 2]);
  expect(await made.firstChild(root, () => false)).toBeUndefined();
  expect(made.childrenOf(root)).toEqual(rows);
});

test("a page that is asked for twice is listed once", async () => {
  const { made } = model();
  await Promise.all([made.loadMore(root), made.loadMore(root)]);
  expect(made.childrenOf(root)).toEqual(rows.slice(0, 3));
});
