import type { IRenderMime } from "@jupyterlab/rendermime";
import { pause } from "../common/pacing";
import type { OutputMethods } from "../common/protocol";
import type { Source } from "../common/source";

const PAUSE_MS = 500;
const MIN_REFRESH_MS = 2000;
const SHARE_OF_KERNEL = 1 / 50;

export interface LiveOutput {
  /** Null once the output is final, or has left its notebook. */
  liveModel(): IRenderMime.IMimeModel | null;
  hasKernel(): boolean;
  source: Source<OutputMethods>;
}

/**
 * Keeps what a notebook would save of a live output up to date, on screen or not.
 *
 * The kernel's own rewrite comes only as the block ends, and only to a page that is open then.
 */
export async function keepCurrent({ liveModel, hasKernel, source }: LiveOutput): Promise<void> {
  let due = performance.now() + MIN_REFRESH_MS;
  for (await pause(PAUSE_MS); liveModel(); await pause(PAUSE_MS)) {
    if (!hasKernel()) continue; // A reloaded page shows its outputs before it has connected.
    const asked = source("output", { only_final: performance.now() < due });
    const reply = await asked.catch(() => null);
    if (!reply) return; // The kernel no longer has it, which the view itself says.
    const { output, final, seconds } = reply.result;
    if (!output) continue;
    const model = liveModel();
    // The text counts the ops. With no news, a notebook should not be marked as changed.
    if (model && (final || output.data["text/plain"] !== model.data["text/plain"]))
      model.setData(output as IRenderMime.IMimeModel.ISetDataOptions);
    due = performance.now() + Math.max(MIN_REFRESH_MS, (1000 * seconds) / SHARE_OF_KERNEL);
  }
}
