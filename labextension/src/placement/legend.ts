import { element, legendKey } from "../common/dom";
import { formatCount } from "../common/format";
import type { Kind, Overview, Window } from "./snapshot";

const KINDS: Record<Kind, string> = {
  forward: "op",
  backward: "op of a derivative",
  copy: "copy arriving",
  failed: "failed",
};

/** Explains each mark that a window has. */
export function legend({ lanes, calls, arrows, undrawn }: Window, { keeps_values }: Overview) {
  const key = (sample: string, text: string, kind?: string) => {
    const chip = element("span", `wb-sample ${sample}`, sample.includes("wb-way") && "↓");
    if (kind) chip.dataset.kind = kind;
    return legendKey(chip, text);
  };
  const kinds = Object.entries(KINDS).filter(([kind]) => calls.some((call) => call.kind === kind));
  const keys = kinds.map(([kind, text]) => key("", text, kind));
  if (lanes.some(({ bars }) => bars.some(([, , ops]) => ops > 1))) {
    keys.push(key("wb-many", "several ops", "forward"));
  }
  if (arrows.length > 0) {
    keys.push(key("wb-way", undrawn ? `copy (zoom in for ${formatCount(undrawn)} more)` : "copy"));
  }
  if (arrows.some(([, , , , , , , crossings]) => crossings > 1)) {
    keys.push(key("wb-way wb-again", "the same data again"));
  }
  if (lanes.some(({ peak }) => peak)) {
    keys.push(key("wb-held", keeps_values ? "memory, kept values included" : "memory"));
  }
  return keys;
}
