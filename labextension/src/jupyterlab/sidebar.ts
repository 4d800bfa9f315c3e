import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { adoptStyles } from "../common/dom";
import { reason } from "../common/source";
import type { Entry } from "../sidebar/inventory";
import { Panel } from "../sidebar/panel";
import styles from "../sidebar/sidebar.css";
import { ENDED } from "./channel";
import { icon } from "./icon";
import { releaseOutputs, snapshotOf, takeInventory } from "./inventory";
import { openTab } from "./tab";

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: "tensor-workbench:sidebar",
  description: "Lists the active notebook's tensors, memory and recordings.",
  autoStart: true,
  requires: [INotebookTracker],
  activate({ shell }, notebooks: INotebookTracker) {
    adoptStyles(styles);

    const sidebar = new Sidebar(shell);
    shell.add(sidebar, "left", { rank: 650 });
    notebooks.currentChanged.connect((_, notebook) => sidebar.follow(notebook));
    sidebar.follow(notebooks.currentWidget);
  },
};

/** Lists a notebook's tensors after each of its cells. While hidden, it asks the kernel nothing. */
class Sidebar extends Widget {
  private readonly panel = new Panel({
    refresh: () => this.refresh(),
    release: () => this.release(),
    open: (entry) => this.open(entry),
  });
  private notebook: NotebookPanel | null = null;
  /** The execute requests of the cells that are running. */
  private readonly running = new Set<string>();
  /** The request under way, and whether a cell has ended since it was sent. */
  private asking: { isStale: boolean } | null = null;

  constructor(private readonly shell: JupyterFrontEnd.IShell) {
    super();
    this.id = "wb-sidebar";
    this.addClass("wb-sidebar");
    this.title.icon = icon;
    this.title.caption = "Tensors";
    this.node.append(this.panel.node);
  }

  follow(notebook: NotebookPanel | null): void {
    for (const [each, verb] of [
      [this.notebook, "disconnect"],
      [notebook, "connect"],
    ] as const) {
      each?.sessionContext.kernelChanged[verb](this.reset, this);
      each?.sessionContext.statusChanged[verb](this.onStatus, this);
      each?.sessionContext.iopubMessage[verb](this.onMessage, this);
      each?.context.pathChanged[verb](this.reset, this);
    }
    this.notebook = notebook;
    this.reset();
  }

  protected override onAfterShow(): void {
    this.refresh();
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.notebook?.sessionContext.session?.kernel ?? null;
  }

  /** Forgets the list, and any answer still to come, since they are another kernel's. */
  private reset(): void {
    this.asking = null;
    this.panel.name(this.notebook?.context.path.split("/").at(-1) ?? "Tensors");
    if (!this.notebook) this.panel.explain("Open a notebook to see its tensors.");
    else if (!this.kernel) this.panel.explain("This notebook has no kernel.");
    else this.panel.explain("Waiting for the kernel…");
    this.refresh();
  }

  private onStatus(_: unknown, status: Kernel.Status): void {
    if (!ENDED.includes(status)) return;
    this.asking = null;
    this.running.clear();
    this.panel.explain("The kernel has stopped, and its tensors are gone.");
  }

  private onMessage(_: unknown, { header, parent_header, content }: KernelMessage.IMessage): void {
    const parent = parent_header as Partial<KernelMessage.IHeader>;
    const id = parent.msg_id ?? "";
    // Silent requests, such as our own, announce no input.
    if (header.msg_type === "execute_input") this.running.add(id);
    if (!("execution_state" in content) || content.execution_state !== "idle") return;
    // A client asks a kernel for its info when it starts or restarts.
    if (this.running.delete(id) || parent.msg_type === "kernel_info_request") this.refresh();
  }

  private async refresh(): Promise<void> {
    const { kernel } = this;
    if (!kernel || !this.isVisible) return;
    if (this.asking) {
      this.asking.isStale = true;
      return;
    }
    const asking = { isStale: false };
    this.asking = asking;
    const outcome = await takeInventory(kernel).catch(reason);
    if (this.asking !== asking) return;
    this.asking = null;
    if (typeof outcome === "string") this.panel.fail(outcome);
    else if (outcome) this.panel.show(outcome);
    else this.panel.explain("This kernel has not imported workbench.");
    if (asking.isStale) this.refresh();
  }

  private async release(): Promise<void> {
    try {
      if (this.kernel) await releaseOutputs(this.kernel);
      await this.refresh();
    } catch (error) {
      this.panel.fail(reason(error));
    }
  }

  private async open(entry: Entry): Promise<void> {
    const { notebook, kernel } = this;
    if (!notebook || !kernel) return;
    try {
      openTab(this.shell, notebook, kernel, entry, await snapshotOf(kernel, entry.key));
    } catch (error) {
      this.panel.fail(`${entry.name}: ${reason(error)}`);
    }
  }
}
