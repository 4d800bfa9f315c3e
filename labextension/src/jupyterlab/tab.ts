import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { render } from "../render";
import type { Entry } from "../sidebar/inventory";
import type { Snapshot } from "../snapshot";
import { sourceOf } from "./channel";
import { icon } from "./icon";
import { revealLine } from "./reveal";

/** Shows a snapshot in the main area. An entry that has a tab already gets that one, redrawn. */
export function openTab(
  shell: JupyterFrontEnd.IShell,
  notebook: NotebookPanel,
  kernel: Kernel.IKernelConnection,
  { key, name }: Entry,
  snapshot: Snapshot,
): void {
  const id = `wb-tab-${key}`;
  const tab = [...shell.widgets("main")].find((widget) => widget.id === id) ?? new Tab(id);
  const view = render(snapshot, sourceOf(kernel, snapshot.id ?? null));
  view.addEventListener("wb-reveal", (event) => {
    if (notebook.isDisposed || !revealLine(notebook.content, event)) return;
    shell.activateById(notebook.id);
  });
  tab.title.label = name;
  if (!tab.isAttached) shell.add(tab, "main");
  shell.activateById(id);
  tab.node.replaceChildren(view);
}

class Tab extends Widget {
  constructor(id: string) {
    super();
    this.id = id;
    this.addClass("wb-tab");
    this.title.icon = icon;
    this.title.closable = true;
    this.node.tabIndex = -1;
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onCloseRequest(): void {
    this.dispose();
  }
}
