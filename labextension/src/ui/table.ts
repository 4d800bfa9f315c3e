import { button, type Child, element, refill } from "../common/dom";

export interface Heading {
  title: Child;
  /** "wb-amount" aligns a column of numbers. */
  className?: string;
  /** Makes the title a button. */
  onSort?(): void;
  /** If the rows are in the order of this column. */
  sorted?: "ascending" | "descending" | false;
}

export function cell(className: string, ...children: Child[]): HTMLElement {
  return element("td", className, ...children);
}

/** Puts rows under headings in a "wb-table". The keyboard's focus keeps its place. */
export function fillTable(table: HTMLElement, headings: Heading[], rows: HTMLElement[]): void {
  const head = element("thead", "", element("tr", "", ...headings.map(headingCell)));
  refill(table, head, element("tbody", "", ...rows));
}

function headingCell({ title, className = "", onSort, sorted }: Heading): HTMLElement {
  const made = element("th", className, onSort ? button("wb-sort", onSort, title) : title);
  made.ariaSort = sorted || null;
  return made;
}
