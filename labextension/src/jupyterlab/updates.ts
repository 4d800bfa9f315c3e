import type { NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";
import { KernelMessage } from "@jupyterlab/services";
import { JSONExt } from "@lumino/coreutils";
import { MIME_TYPE } from "../common/constants";
import type { Snapshot } from "../snapshot";

/** What we use of a code cell's `IOutputAreaModel`. */
interface Outputs {
  readonly length: number;
  get(index: number): IOutputModel;
  set(index: number, output: IOutputModel.IOptions["value"]): void;
}

/**
 * JupyterLab forgets display ids when the page reloads, and then drops the kernel's updates. A
 * snapshot's own id is saved with the notebook, so it still leads to the output.
 */
export function applyDisplayUpdates({ content, sessionContext }: NotebookPanel): void {
  sessionContext.iopubMessage.connect((_, message) => {
    if (!KernelMessage.isUpdateDisplayDataMsg(message)) return;
    const { data, metadata } = message.content;
    const id = idOf(data);
    if (!id) return;
    for (const cell of content.model?.cells ?? []) {
      if (!("outputs" in cell)) continue;
      const outputs = cell.outputs as Outputs;
      for (let i = 0; i < outputs.length; i++) {
        const shown = outputs.get(i).data;
        if (idOf(shown) !== id || JSONExt.deepEqual(shown, data)) continue;
        outputs.set(i, { output_type: "display_data", data, metadata });
      }
    }
  }, content);
}

function idOf(data: IOutputModel["data"]): string | null | undefined {
  return (data[MIME_TYPE] as unknown as Snapshot | undefined)?.id;
}
