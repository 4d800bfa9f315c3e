import { restFromRecording } from "../common/pacing";
import type { Source } from "../common/source";
import { onScreen } from "../common/visibility";
import type { GraphModel } from "./model";
import type { Graph } from "./snapshot";

interface Poll {
  /** Null unless there is a newer one. */
  graph: Graph | null;
  seconds: number;
  /** Whether the block has yet to start. */
  waiting: boolean;
}

/** Keeps a model up to date until its block ends, asking only while `view` is on screen. */
export async function keepUp(view: HTMLElement, model: GraphModel, source: Source): Promise<void> {
  while (model.graph.live) {
    await onScreen(view);
    if (!model.graph.live) return; // Its output was rewritten meanwhile.
    const { folds } = model;
    const { result } = await source<Poll>("poll", { folds, seen: model.graph.ops });
    if (result.graph && folds === model.folds) await model.grow(result.graph);
    await restFromRecording(result);
  }
}
