import { button, type Child, element, hbox, muted } from "../common/dom";
import { type CellLine, reveal } from "../common/selection";

/** A link to a source line, if it is in a cell. */
export function cellLink(
  { cell, line, source = null }: Partial<CellLine>,
  text = "Show in cell",
): HTMLElement[] {
  if (cell === undefined || line === undefined) return [];
  const ask = () => {
    if (!reveal(link, { cell, line, source }))
      link.replaceWith(muted("No cell here has that line now."));
  };
  const link = button("wb-link wb-reveal", ask, text);
  return [link];
}

/** A line of source, after the words that say where it is. */
export function sourceRow(where: Child, source: string | null, ...after: Child[]): HTMLElement {
  const line = element("span", "wb-code wb-source", source ?? "");
  return hbox("wb-place", where, line, ...after);
}
