/**
 * What the user has picked. Views pass it through the page as events, so that they need know neither
 * each other nor their transport.
 */
export interface Selection {
  /** The key of a recording, and a node and a value in it. */
  recording?: string;
  node?: number | null;
  value?: number | null;
  /** An element of a tensor. */
  index?: number[];
}

/** A line of a notebook's cell, known by the count that the cell ran under. */
export interface CellLine {
  cell: number;
  line: number;
  /** Its text, which tells the cell from one that ran under the same count in an earlier kernel. */
  source?: string | null;
}

declare global {
  interface HTMLElementEventMap {
    /** These two bubble from a view up to its transport. */
    "wb-select": CustomEvent<Selection>;
    "wb-reveal": CustomEvent<CellLine>;
    "wb-follow": CustomEvent<Selection>;
  }
}

/** Tells the transport around `from`, and every follower that `from` is not a part of. */
export function announce(from: HTMLElement, selection: Selection): void {
  from.dispatchEvent(new CustomEvent("wb-select", { detail: selection, bubbles: true }));
  deliver(document, selection, from);
}

/** Listens for what is picked elsewhere. A follower ignores what is not its own, and announces nothing. */
export function follow(view: HTMLElement, onSelect: (selection: Selection) => void): void {
  view.classList.add("wb-follower");
  view.addEventListener("wb-follow", (event) => onSelect(event.detail));
}

/** Whether it picks a node or a value of a recording. One that names none came from a view's widget. */
export function isPickIn(own: string | undefined, { recording, node, value }: Selection): boolean {
  return (recording ?? own) === own && (node != null || value != null);
}

export function deliver(within: ParentNode, selection: Selection, from?: HTMLElement): void {
  for (const view of within.querySelectorAll(".wb-follower")) {
    if (from && view.contains(from)) continue;
    view.dispatchEvent(new CustomEvent("wb-follow", { detail: selection }));
  }
}

/** Asks the notebook to show a line. Returns whether it did, which it says by cancelling. */
export function reveal(from: HTMLElement, line: CellLine): boolean {
  const event = new CustomEvent("wb-reveal", { detail: line, bubbles: true, cancelable: true });
  return !from.dispatchEvent(event);
}
