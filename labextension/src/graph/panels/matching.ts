/** The kernel's rule for a search, for the boxes in hand. */

import type { Box } from "../snapshot";

/** Whether a box has one of the words itself, and each of the others itself or in a group around it. */
export function matcher(text: string): (box: Box, around: Box[]) => boolean {
  const words = text.split(/\s+/).filter((word) => word !== "");
  const tests = words.map((word) => {
    const escaped = word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    // A number matches only whole, so that h.1 does not find h.10.
    const whole = `${/^\d/.test(word) ? "(?<!\\d)" : ""}${escaped}${/\d$/.test(word) ? "(?!\\d)" : ""}`;
    const [anywhere, atEnd] = [new RegExp(whole, "i"), new RegExp(`${whole}$`, "i")];
    const own = ({ label, name = "", path = "", op = "" }: Box) =>
      [label, name, /[._]/.test(word) ? op : ""].some((x) => anywhere.test(x)) || atEnd.test(path);
    const holds = ({ kind, label, path = "" }: Box) =>
      kind === "composed" && (anywhere.test(label) || anywhere.test(path));
    return { own, holds };
  });
  return (box, around) =>
    tests.some(({ own }) => own(box)) &&
    tests.every(({ own, holds }) => own(box) || [box, ...around].some(holds));
}
