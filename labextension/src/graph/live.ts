import { changesOf } from "../common/changes";
import { restFromRecording } from "../common/pacing";
import type { Source } from "../common/source";
import { onScreen } from "../common/visibility";
import type { GraphModel } from "./model";
import type { GraphMethods } from "./snapshot";

/** Keeps a model up to date until its block ends, asking only while `view` is on screen. */
export async function keepUp(
  view: HTMLElement,
  model: GraphModel,
  source: Source<GraphMethods>,
): Promise<void> {
  const nextChange = changesOf(source);
  while (model.graph.live) {
    await onScreen(view);
    if (!model.graph.live) return; // Its output was rewritten meanwhile.
    const { folds } = model;
    const { result } = await source("poll", { folds, seen: model.graph.ops });
    if (result.graph && folds === model.folds) await model.grow(result.graph);
    await restFromRecording(result);
    if (!result.graph) await nextChange();
  }
}
