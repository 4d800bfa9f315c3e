import type { Branch } from "./branch";

/** The names are one stop for the Tab key, and the arrow keys move among them. */
export function navigate(body: HTMLElement, visible: () => Branch[]): () => void {
  let current: Branch | undefined;

  function enter(branch: Branch | undefined): void {
    for (const [each, tabIndex] of [[current, -1] as const, [branch, 0] as const]) {
      for (const control of each?.line.querySelectorAll("button") ?? [])
        control.tabIndex = tabIndex;
    }
    current = branch;
  }

  const branchOf = ({ target }: Event) => visible().find((x) => x.line.contains(target as Node));
  body.addEventListener("focusin", (event) => enter(branchOf(event) ?? current));
  body.addEventListener("keydown", (event) => {
    const [branch, all] = [branchOf(event), visible()];
    if (!branch || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const at = all.indexOf(branch);
    const child = all[at + 1]?.parent === branch ? all[at + 1] : undefined;
    const action = {
      ArrowDown: () => all[at + 1]?.name.focus(),
      ArrowUp: () => all[at - 1]?.name.focus(),
      ArrowRight: () => (branch.isOpen ? child?.name.focus() : branch.setOpen(true)),
      ArrowLeft: () => (branch.isOpen ? branch.setOpen(false) : branch.parent?.name.focus()),
      Home: () => all[0]?.name.focus(),
      End: () => all.at(-1)?.name.focus(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });

  // For when rows have come or gone.
  return () => {
    const all = visible();
    if (!current || !all.includes(current)) enter(all[0]);
  };
}
