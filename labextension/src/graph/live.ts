import type { Source } from "../common/source";
import type { Model } from "./model";
import type { Graph } from "./snapshot";

const PAUSE_MS = 200;
const PAUSE_BEFORE_BLOCK_MS = 700;
// Folding shares the interpreter with the user's cell, and may take a fifth of its time.
const REST_PER_SECOND_OF_WORK_MS = 4000;

interface Poll {
  /** Null unless there is a newer one. */
  graph: Graph | null;
  seconds: number;
  /** Whether the block has yet to start. */
  waiting: boolean;
}

/** Keeps a model up to date until its block ends, asking only while `view` is on screen. */
export async function keepUp(view: HTMLElement, model: Model, source: Source): Promise<void> {
  while (model.graph.live) {
    await onScreen(view);
    const { folds } = model;
    const { result } = await source<Poll>("poll", { folds, seen: model.graph.ops });
    if (result.graph && folds === model.folds) model.grow(result.graph);
    const pause = result.waiting ? PAUSE_BEFORE_BLOCK_MS : PAUSE_MS;
    const rest = Math.max(pause, result.seconds * REST_PER_SECOND_OF_WORK_MS);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/** Never settles for a view that has been thrown away, and so lets go of it. */
function onScreen(view: HTMLElement): Promise<void> {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      resolve();
    });
    observer.observe(view);
  });
}
