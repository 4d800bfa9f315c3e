import type { Reply, Source } from "../common/source";
import type { Target } from "../graph/model";
import type { Folds, Graph } from "../graph/snapshot";
import { type Archive, amended, innermost, keyOf, type Request } from "./archive";
import { ARGUMENTS, read, type Saved } from "./elements";
import { Graphs } from "./graphs";
import { located, pageWith, windowFor } from "./placement";

/** Stands in for a kernel. Tiles and folds are too many to save, so it works those out. */
export function pageSource(archive: Archive): Source {
  const tensors = new Map<string, Promise<Reply<Saved>>>();
  const graphs = new Map<string, Promise<Graphs>>();

  function elementsFor(request: Request): Promise<Reply<Saved>> {
    const whole = amended(request, ({ args }) => {
      const subject = Object.entries(args).filter(([name]) => !ARGUMENTS.includes(name));
      return { method: "elements", args: Object.fromEntries(subject) };
    });
    return once(tensors, whole, () => archive.answer<Saved>(whole));
  }

  function graphsFor(request: Request): Promise<Graphs> {
    const any = amended(request, () => ({ method: "unfold", args: {} }));
    return once(graphs, any, async () => {
      const saved = archive.alike(any).map((each) => archive.answer<{ graph: Graph }>(each));
      return new Graphs((await Promise.all(saved)).map(({ result }) => result.graph));
    });
  }

  async function answer(request: Request): Promise<Reply<unknown>> {
    const { method, args } = innermost(request);
    // A tape's "find" is of a step.
    if (method === "tile" || method === "histogram" || (method === "find" && "target" in args)) {
      return read(await elementsFor(request), method, args);
    }
    if (method === "unfold" || method === "findings") {
      const found = (await graphsFor(request)).unfold(args.folds as Folds, args as Target);
      return { result: { ...found, ready: true }, buffers: [] };
    }
    if (method === "locate") return located(archive, request);
    if (method === "window") return windowFor(archive, request);
    if (method === "ledger" && args.at !== undefined) return pageWith(archive, request);
    return archive.answer(request);
  }

  return <Result>(method: string, args: object) =>
    answer({ method, args: { ...args } }) as Promise<Reply<Result>>;
}

function once<Made>(made: Map<string, Made>, request: Request, make: () => Made): Made {
  const key = keyOf(request);
  const found = made.get(key) ?? make();
  made.set(key, found);
  return found;
}
