import type { IRenderMime } from "@jupyterlab/rendermime";
import { changesOf } from "../common/changes";
import { pause } from "../common/pacing";
import type { Notice, OutputMethods } from "../common/protocol";
import type { Source } from "../common/source";

const PAUSE_MS = 500;
const MIN_REFRESH_MS = 2000;
const SHARE_OF_KERNEL = 1 / 50;

/**
 * Keeps what a notebook would save of a live output up to date, on screen or not.
 *
 * The kernel's own rewrite comes only as the block ends, and only to a page that is open then.
 */
export async function keepCurrent(
  /** Null once the output is final, or has left its notebook. */
  liveModel: () => IRenderMime.IMimeModel | null,
  source: Source<OutputMethods & { watch: (args: { seen: string | null }) => Notice }>,
): Promise<void> {
  let due = performance.now() + MIN_REFRESH_MS;
  const nextChange = changesOf(source);
  let change: Promise<void> | null = null;
  let isBehind = false;
  for (await pause(PAUSE_MS); liveModel(); await pause(PAUSE_MS)) {
    // Only while it is live, since the kernel would hold a request about a final one for good.
    change ??= nextChange();
    // A change that came too soon after the last refresh is fetched when the next one is due.
    const timer = isBehind ? [pause(due - performance.now())] : [];
    if (await Promise.race([change.then(() => true), ...timer])) change = null;
    if (!liveModel()) return;
    const isEarly = performance.now() < due;
    const reply = await source("output", { only_final: isEarly }).catch(() => null);
    if (!reply) return; // The kernel no longer has it, which the view itself says.
    const { output, final, seconds } = reply.result;
    isBehind = isEarly && !output;
    if (!output) continue;
    const model = liveModel();
    // The text counts the ops. With no news, a notebook should not be marked as changed.
    if (model && (final || output.data["text/plain"] !== model.data["text/plain"]))
      model.setData(output as IRenderMime.IMimeModel.ISetDataOptions);
    due = performance.now() + Math.max(MIN_REFRESH_MS, (1000 * seconds) / SHARE_OF_KERNEL);
  }
}
