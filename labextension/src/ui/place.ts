import { button, type Child, element, hbox, muted } from "../common/dom";
import type { Place } from "../common/protocol";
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

/** A line of source, after the words that say where it is. A library's line goes beneath it. */
export function sourceRow(
  where: Child,
  { source, library }: Pick<Place, "source" | "library">,
  ...after: Child[]
): HTMLElement {
  const code = (text: string | null) => element("span", "wb-code wb-source", text ?? "");
  const inner = library ? hbox("wb-library", muted(library.where), code(library.source)) : null;
  return hbox("wb-place", where, code(source), inner, ...after);
}
