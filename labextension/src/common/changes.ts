import { pause } from "./pacing";
import type { Notice } from "./protocol";

const PAUSE_AFTER_ERROR_MS = 500;

type Watchable = (method: "watch", args: { seen: string | null }) => Promise<{ result: Notice }>;

/**
 * Gives a function that waits, sending nothing more, until the subject of a view has changed since
 * that function last returned. The first call returns at once, since the snapshot may be old.
 *
 * It never fails: if the subject or the kernel is gone, the request that follows will say so.
 */
export function changesOf(source: Watchable): () => Promise<void> {
  let seen: string | null = null;
  return async () => {
    try {
      seen = (await source("watch", { seen })).result.version;
    } catch {
      await pause(PAUSE_AFTER_ERROR_MS);
    }
  };
}
