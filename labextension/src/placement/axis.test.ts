import { expect, test } from "vitest";
import type { Span } from "../ui/span";
import { magnified, timeTicks } from "./axis";

const texts = (span: Span, width = 800) => timeTicks(span, width).map(([, text]) => text);

test("ticks are round, and in the unit of the latest time", () => {
  expect(texts([0, 2_300_000])).toEqual(["0", "0.5 ms", "1.0 ms", "1.5 ms", "2.0 ms"]);
  expect(texts([0, 7_000e9], 400)).toEqual(["0", "2000 s", "4000 s", "6000 s"]);
});

test("ticks can be told apart and have room, however far in and however narrow", () => {
  for (const start of [0, 999, 123_456_789, 3_600e9]) {
    for (let length = 200; length < 1e12; length *= 1.7) {
      for (const width of [300, 1200]) {
        const ticks = timeTicks([start, start + Math.round(length)], width);
        expect(new Set(ticks.map(([, text]) => text)).size).toBe(ticks.length);
        for (const [i, [place, text]] of ticks.entries()) {
          const next = ticks[i + 1]?.[0] ?? Infinity;
          expect((next - place) * width).toBeGreaterThan(7 * text.length);
        }
      }
    }
  }
});

test("an empty recording has no ticks", () => {
  expect(texts([0, 0])).toEqual([]);
});

test("zooming in ends at 200 ns", () => {
  expect(magnified([0, 1000], 2)).toEqual([250, 750]);
  expect(magnified([0, 1000], 100, 1)).toEqual([800, 1000]);
});
