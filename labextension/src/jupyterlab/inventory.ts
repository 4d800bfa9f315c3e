import type { Kernel } from "@jupyterlab/services";
import type { Source } from "../common/source";
import type { Inventory, SidebarMethods } from "../sidebar/inventory";
import type { Snapshot } from "../snapshot";
import { isAnswering, sourceOf } from "./channel";

const sidebarOf = (kernel: Kernel.IKernelConnection): Source<SidebarMethods> =>
  sourceOf(kernel, "sidebar");

// It binds no name, and imports nothing into a kernel that has not imported workbench itself.
const LISTEN = `"workbench" in __import__("sys").modules and not (
  __import__("importlib").import_module("workbench._views.base.channel").listen())`;

/** What the kernel holds, or null if it has not imported workbench. */
export async function takeInventory(kernel: Kernel.IKernelConnection): Promise<Inventory | null> {
  if (!isAnswering(kernel) && !(await startListening(kernel))) return null;
  return (await sidebarOf(kernel)("list", {})).result;
}

export async function snapshotOf(kernel: Kernel.IKernelConnection, key: string): Promise<Snapshot> {
  return (await sidebarOf(kernel)("open", { key })).result;
}

export async function releaseOutputs(kernel: Kernel.IKernelConnection): Promise<void> {
  await sidebarOf(kernel)("release", {});
}

/**
 * A kernel that has displayed no view is not listening for our comm yet. This waits its turn behind
 * a running cell: on a subshell, it would fire IPython's execution hooks in the middle of that cell.
 */
async function startListening(kernel: Kernel.IKernelConnection): Promise<boolean> {
  if ((await kernel.info).language_info.name !== "python") return false;
  const { content } = await kernel.requestExecute({
    code: "",
    silent: true,
    store_history: false,
    stop_on_error: false,
    user_expressions: { listening: LISTEN },
  }).done;
  // A cell ahead of it in the queue failed, and the kernel dropped what came after.
  if (content.status !== "ok" && !("ename" in content)) return startListening(kernel);
  const answer = (content.status === "ok" ? content.user_expressions.listening : content) as Answer;
  if (answer.status !== "ok") throw new Error(`${answer.ename}: ${answer.evalue}`);
  return answer.data["text/plain"] === "True";
}

type Answer =
  | { status: "ok"; data: Record<string, string> }
  | { status: "error"; ename: string; evalue: string };
