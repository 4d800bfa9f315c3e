/** An output's new snapshot is offered to its view, which may take it and keep the user's place. */

declare global {
  interface HTMLElementEventMap {
    "wb-rewrite": CustomEvent<{ kind: string }>;
  }
}

/** Returns whether the view in `output` took the snapshot, which it says by cancelling. */
export function offerRewrite(output: HTMLElement, snapshot: { kind: string }): boolean {
  const event = new CustomEvent("wb-rewrite", { detail: snapshot, cancelable: true });
  output.querySelector(".wb-view > *")?.dispatchEvent(event);
  return event.defaultPrevented;
}

/** `take` is offered the snapshots of one kind, and returns whether it took them. */
export function onRewrite<Snapshot extends { kind: string }>(
  view: HTMLElement,
  kind: Snapshot["kind"],
  take: (snapshot: Snapshot) => boolean,
): void {
  view.addEventListener("wb-rewrite", (event) => {
    if (event.detail.kind === kind && take(event.detail as Snapshot)) event.preventDefault();
  });
}
