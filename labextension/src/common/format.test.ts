/** tests/views/test_number_formats.py runs the same cases, so a number reads alike everywhere. */

import { expect, test } from "vitest";
import cases from "../../../tests/views/number_formats.json";
import { floatText, narrowed } from "../tensor/data/digits";
import * as format from "./format";

function expectWritten(texts: Record<string, string>, write: (value: number) => string) {
  const written = Object.keys(texts).map((number) => [number, write(Number(number))]);
  expect(Object.fromEntries(written)).toEqual(texts);
}

test.each([
  ["brief", format.formatBrief],
  ["rough", format.formatRough],
  ["power", format.formatPower],
  ["percent", format.formatPercent],
  ["bytes", format.formatBytes],
  ["seconds", format.formatSeconds],
] as const)("%s is written as in Python", (name, write) => expectWritten(cases[name], write));

test.each(Object.entries(cases.elements))("a %s is written as in Python", (dtype, texts) => {
  expectWritten(texts, (x) => floatText(Number.isFinite(x) ? narrowed(x, dtype) : x, dtype));
});
