import { element } from "../common/dom";
import type { Place } from "../graph/snapshot";
import { findingBadge, prose } from "../ui/finding";
import { cellLink } from "../ui/place";
import { gainChart } from "./chart";
import type { Finding } from "./snapshot";

/** A finding in words: what is wrong, where it began, why, and the usual fix. */
export function note(finding: Finding): HTMLElement {
  const { kind, headline, lead, place, detail, fix, route, chart } = finding;
  const paragraph = (className: string, text: string) =>
    text !== "" && element("div", className, ...prose(text));
  return element(
    "div",
    "wb-stack wb-note",
    element("div", "wb-note-headline", findingBadge(kind), " ", ...prose(headline)),
    paragraph("wb-note-lead", lead && lead + (place?.source ? ":" : ".")),
    place?.source ? sourceLine(place, place.source) : null,
    paragraph("wb-note-detail", detail),
    chart && gainChart(chart),
    paragraph("wb-muted", route),
    fix !== "" &&
      element("div", "wb-note-fix", element("span", "wb-heading", "Fix"), " ", ...prose(fix)),
  );
}

function sourceLine(place: Place, text: string): HTMLElement {
  const line = element("span", "wb-code wb-source", text);
  return element("div", "wb-row wb-place", line, ...cellLink(place));
}
