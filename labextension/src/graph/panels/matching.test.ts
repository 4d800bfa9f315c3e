import { expect, test } from "vitest";
import type { Box } from "../snapshot";
import { matcher } from "./matching";

const block = (path: string) => ({ kind: "composed", label: `${path}: Block`, path }) as Box;
const SOFTMAX = { kind: "op", label: "softmax", op: "aten._softmax" } as Box;

test("each word is in the box or around it, and one is in the box itself", () => {
  const finds = (text: string, path: string) => matcher(text)(SOFTMAX, [block(path)]);
  expect(finds("h.1 Soft", "h.1")).toBe(true);
  expect(finds("h.1 soft", "h.10")).toBe(false);
  expect(finds("h.1", "h.1")).toBe(false);
  expect(finds("aten._soft", "h.1")).toBe(true);
  expect(finds("aten", "h.1")).toBe(false);
  expect(finds("(", "h.1")).toBe(false);
});
