/** What is said in words: of the picked op or copy, and of the data that keeps crossing. */

import { button, element, hbox, muted } from "../common/dom";
import { formatBytes, formatCount } from "../common/format";
import type { Place } from "../common/protocol";
import { prose } from "../ui/finding";
import { cellLink, sourceRow } from "../ui/place";
import { formatTime, REASONS } from "./labels";
import type { LedgerRow, Op, Overview, Picked, Repeat } from "./snapshot";

/** Where a line is, as a link if a cell may have it. */
export function placeLink(place: Place): HTMLElement {
  const [link] = cellLink(place, place.where);
  return link ?? muted(place.where);
}

export function details({ op, copy }: Picked): HTMLElement[] {
  const { start, duration, place } = op ?? copy ?? {};
  if (start === undefined || duration === undefined) return [];
  const isTimed = op?.kind !== "failed";
  const when = isTimed && muted(`took ${formatTime(duration)}, starting at ${formatTime(start)}`);
  const parts: HTMLElement[] = [hbox("", ...(copy ? ofCopy(copy) : op ? ofOp(op) : []), when)];
  if (copy) parts.push(element("div", "wb-muted", REASONS[copy.reason]));
  if (op?.error) parts.push(element("div", "wb-callout wb-raised", op.error));
  if (place) parts.push(sourceRow(muted(place.where), place, ...cellLink(place)));
  return parts;
}

function ofOp({ op, kind, device, scope }: Op): HTMLElement[] {
  const words = [`on ${device}`, scope && `in ${scope}`, kind === "backward" && "for a derivative"];
  return [element("span", "wb-name", op), element("span", "", words.filter(Boolean).join(", "))];
}

function ofCopy({ copy, name, nbytes, source, destination }: LedgerRow): HTMLElement[] {
  return [
    element("span", "wb-name", `Copy #${formatCount(copy + 1)}${name ? ` of ${name}` : ""}`),
    element("span", "", `${formatBytes(nbytes)} from ${source} to ${destination}`),
  ];
}

export function repeats(overview: Overview, list: (repeat: Repeat) => void): HTMLElement[] {
  const notes = overview.repeats.map((repeat) => {
    const { headline, nbytes, advice, place } = repeat;
    const what = element("div", "", ...prose(headline), ` That is ${formatBytes(nbytes)} in all.`);
    const fix = element("span", "wb-muted", ...prose(advice));
    const link = button("wb-link", () => list(repeat), "List them");
    const actions = hbox("", fix, place && placeLink(place), link);
    return element("div", "wb-callout wb-repeat", what, actions);
  });
  const more = overview.repeat_count - notes.length;
  const rest = `The ledger marks ${formatCount(more)} more that ${more > 1 ? "cross" : "crosses"} again.`;
  return more > 0 ? [...notes, muted(rest)] : notes;
}
