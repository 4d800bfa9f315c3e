import { NOT_SAVED, type Offline, type Saved } from "../common/source";
import { boxOf, type Target } from "./model";
import type { Folds, Graph, GraphMethods, Unfolded } from "./snapshot";

type Open = Folds["open"];

/** A stand-alone page saves a graph under a few folds, each made once the findings were ready. */
export function graphOffline(saved: Saved<GraphMethods>): Offline<GraphMethods> {
  let graphs: Promise<Graphs> | undefined;
  async function load() {
    const requests = saved.requests("unfold");
    const replies = requests.map((args) => saved.reply("unfold", args));
    return new Graphs((await Promise.all(replies)).map(({ result }) => result.graph));
  }
  async function unfold({ folds, ...target }: Target & { folds: Folds }) {
    graphs ??= load();
    return { result: { ...(await graphs).unfold(folds, target), ready: true }, buffers: [] };
  }
  return { unfold, findings: unfold };
}

/** Picks the saved graph that is nearest to the folds that are asked for. */
class Graphs {
  /** What the latest answer had open. Whatever differs from it is what the reader has just done. */
  private shown: Open = {};

  constructor(private readonly graphs: Graph[]) {}

  unfold(folds: Folds, target: Target): Unfolded {
    const seeks = (target.node ?? target.value ?? null) !== null;
    const wanted = Object.entries(folds.open);
    const fresh = wanted.filter(([id, step]) => this.shown[id] !== step);
    const choices = this.graphs
      .filter((graph) => graph.folds?.overlay === folds.overlay)
      .map((graph) => {
        const steps = new Map(graph.boxes.map(({ id, step }) => [id, step]));
        const held = (open: typeof wanted) => open.filter(([id, step]) => steps.get(id) === step);
        // A group that it shows folded, or at another step. Any other is out of sight.
        const missed = fresh.filter(([id, step]) => steps.has(id) && steps.get(id) !== step);
        const box = seeks ? boxOf(graph.boxes, target) : undefined;
        // Steps other than the first have to come from here, so they weigh more.
        const turned = held(fresh).filter(([, step]) => step > 0);
        const rank = [turned.length, held(fresh).length, held(wanted).length, -graph.boxes.length];
        return { graph, box, missed, rank, open: Object.fromEntries(held(wanted)) as Open };
      })
      .filter(({ box }) => box || !seeks);
    const best = choices.toSorted((a, b) => compare(b.rank, a.rank))[0];
    const isLost = ([id, step]: [string, number]) =>
      !this.graphs.some(({ boxes }) => boxes.some((box) => box.id === id && box.step === step));
    if (!best || (!seeks && best.missed.some(isLost))) throw new Error(NOT_SAVED);

    const { graph, box, open } = best;
    const byId = new Map(graph.boxes.map((each) => [each.id, each]));
    for (let outer = byId.get(box?.parent ?? ""); outer; outer = byId.get(outer.parent ?? "")) {
      open[outer.id] = outer.step ?? 0;
    }
    this.shown = open;
    return { graph: { ...graph, folds: { ...folds, open } }, node: box?.node ?? null };
  }
}

function compare(first: number[], second: number[]): number {
  return first.map((x, i) => x - (second[i] ?? 0)).find((gap) => gap !== 0) ?? 0;
}
