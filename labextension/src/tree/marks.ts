import { button, element } from "../common/dom";
import { formatCount, plural } from "../common/format";
import type { Mark } from "./model";
import type { Nonfinite, Row, Side } from "./snapshot";

const KINDS = [
  { key: "nans", word: "NaN" },
  { key: "infs", word: "inf" },
] as const;

function countsOf(row: Row, side: Side): Nonfinite {
  return side === "value" ? row : (row.gradient ?? {});
}

/** Badges for what is not finite in a row, or under it. Each leads to the first such array. */
export function marks(row: Row, reveal: (isMarked: Mark) => void): HTMLElement[] {
  const badges: HTMLElement[] = (["value", "gradient"] as const).flatMap((side) =>
    KINDS.flatMap(({ key, word }) => {
      const count = countsOf(row, side)[key];
      if (!count) return [];
      const text = `${side === "gradient" ? "grad " : ""}${word}`;
      const go = () => reveal((each) => key in countsOf(each, side));
      const made = button(`wb-badge wb-tree-mark wb-tree-${key}`, go, text);
      const amount = `${plural(count, `${side} element`)} ${count === 1 ? "is" : "are"} ${word}`;
      made.title = row.kind === "group" ? `${amount}. Go to the first.` : amount;
      return [made];
    }),
  );
  if (row.unread && row.kind === "group") {
    const made = element("span", "wb-state", `${formatCount(row.unread)} not read`);
    made.title = "These were not searched for NaN, and are not in the statistics.";
    badges.push(made);
  }
  return badges;
}
