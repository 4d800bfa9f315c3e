import { expect, test } from "vitest";
import type { ProfileRow } from "../snapshot";
import { branches } from "./tree";

function row(id: number, parent: number | null): ProfileRow {
  const module = { id, parent, path: "", parameters: 0, flops: 0, backward_flops: 0 };
  return { label: String(id), calls: 1, seconds: 0, backward: 0, nbytes: 0, node: 0, module };
}

const sight = (rows: ProfileRow[], chosen: [number, boolean][] = []) =>
  branches(rows, new Map(chosen)).map(({ row, depth }) => " ".repeat(depth) + row.label);

test("a row follows its parent, and siblings keep their order", () => {
  const rows = [row(3, 1), row(2, 0), row(0, null), row(1, 0), row(4, null)];
  expect(sight(rows)).toEqual(["0", " 2", " 1", "  3", "4"]);
  expect(sight(rows, [[1, false]])).toEqual(["0", " 2", " 1", "4"]);
});

test("a level that would make the table long starts folded", () => {
  const rows = [row(0, null), row(1, 0), ...Array.from({ length: 20 }, (_, i) => row(i + 2, 1))];
  expect(sight(rows)).toEqual(["0", " 1"]);
  expect(sight(rows, [[1, true]])).toHaveLength(22);
});
