import { element, vbox } from "../common/dom";
import { findingBadge, prose } from "../ui/finding";
import { cellLink, sourceRow } from "../ui/place";
import { gainChart } from "./chart";
import type { Finding } from "./snapshot";

/** A finding in words: what is wrong, where it began, why, and the usual fix. */
export function note(finding: Finding): HTMLElement {
  const { kind, headline, lead, place, detail, fix, route, chart } = finding;
  const paragraph = (className: string, text: string) =>
    text !== "" && element("div", className, ...prose(text));
  return vbox(
    "wb-note",
    element("div", "wb-strong wb-note-headline", findingBadge(kind), " ", ...prose(headline)),
    paragraph("wb-note-lead", lead && lead + (place?.source ? ":" : ".")),
    place?.source ? sourceRow(null, place, ...cellLink(place)) : null,
    paragraph("wb-note-detail", detail),
    chart && gainChart(chart),
    paragraph("wb-muted", route),
    fix !== "" &&
      element("div", "wb-note-fix", element("span", "wb-heading", "Fix"), " ", ...prose(fix)),
  );
}
