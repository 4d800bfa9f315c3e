import { element, hbox, muted, vbox } from "../common/dom";
import { latestOnly } from "../common/latest";
import { embedded, type Source } from "../common/source";
import { GraphBrowser } from "../graph/browser";
import { viewportTools } from "../graph/panels/toolbar";
import type { Box, Change, Graph } from "../graph/snapshot";
import { inspect } from "./inspector";
import { planChart } from "./plan";
import { PassSlider } from "./slider";
import type { Body, FunctionMethods, Program, StageMethods } from "./snapshot";
import { passSummary } from "./summary";

/** A graph shrinks to fit, but not past where it can be read. */
const LEAST_FIT = 0.7;

/** A function or one of its bodies, at the stage that its slider is on. */
export class ProgramView extends GraphBrowser<Graph> {
  readonly node = vbox("");
  readonly tools = hbox("wb-graph-tools");
  private readonly slider: PassSlider;
  private readonly summary = hbox("wb-account");
  private readonly plan = element("div", "");
  private readonly details = element("div", "");
  private number: number;

  /** `path` has the number of each body that leads to it. `onOpen` goes into one of its own. */
  constructor(
    private readonly program: Program,
    private readonly path: number[],
    private readonly source: Source<FunctionMethods>,
    private readonly onOpen: (body: Body, of: Box) => Promise<void>,
  ) {
    const first = savedGraph(program, program.shown);
    super(
      { ops: 0, boxes: [], places: [], ...first, folds: program.folds },
      (method, args) => this.sourceAt(this.number)(method, args),
      "Only what was saved can be shown.",
    );
    this.number = program.shown;
    this.slider = new PassSlider(
      program.stages,
      latestOnly((number: number) => this.attempt(this.go(number))),
    );
    this.tools.append(this.search.node, this.tracers, viewportTools(this.diagram.viewport));
    this.node.append(this.slider.node, this.summary, this.diagram.node, this.keys, this.plan);
    this.node.append(this.problem, this.details);
    this.slider.place(this.number);
    this.draw();
    this.describe();
  }

  private sourceAt(stage: number): Source<StageMethods> {
    return embedded(this.source, "stage", { path: this.path, stage });
  }

  protected onSight(): void {
    this.diagram.viewport.fit(LEAST_FIT);
    this.diagram.bringIntoSight();
  }

  private async go(number: number): Promise<void> {
    const last = this.number;
    this.number = number;
    const saved = savedGraph(this.program, number);
    try {
      // The snapshot knows nothing of the groups that the user has opened since.
      if (saved && Object.keys(this.model.folds.open).length === 0) this.model.adopt(saved);
      else await this.model.reload();
    } catch (error) {
      if (saved) {
        this.model.adopt(saved);
      } else {
        this.number = last;
        this.slider.place(last);
        throw error;
      }
    }
    this.describe();
    const changed = this.diagram.boxes.find((box) => box.change ?? box.changes);
    const focus = this.model.box(this.selected) ?? changed;
    if (focus) this.diagram.bringIntoSight(focus.id);
  }

  private describe(): void {
    const { stages } = this.program;
    const stage = stages[this.number];
    if (!stage) return;
    const go = (change: Change, op: string, at: number) =>
      this.pickWhenFound(this.findChanged(change, op, at));
    this.summary.replaceChildren(...passSummary(stage, stages[this.number - 1], go));
    this.plan.replaceChildren(...(stage.plan ? planChart(stage.plan) : []));
    const box = this.model.box(this.selected);
    if (box) this.pick(box);
    else this.details.replaceChildren(muted(hint(this.model.graph)));
  }

  private async findChanged(change: Change, op: string, at: number): Promise<Box | undefined> {
    const { model } = this;
    try {
      const ask = this.sourceAt(this.number);
      const { result } = await ask("changed", { change, op, at });
      return await model.show(result);
    } catch (error) {
      const did = (box: Box) => box.change ?? (model.box(box.parent)?.fused && "fused");
      const found = model.graph.boxes.filter(
        (box) => (box.op ?? box.label) === op && did(box) === change,
      );
      const box = found.at(at % found.length);
      if (!box) throw error;
      return model.uncover(box);
    }
  }

  protected pick(box: Box): void {
    const { model, program, number } = this;
    const stage = program.stages[number];
    if (!stage) return;
    this.selected = box.id;
    this.mark();
    this.details.replaceChildren(
      inspect({
        box,
        stage,
        place: box.place === null ? undefined : model.graph.places[box.place],
        isPart: model.box(box.parent)?.fused === true,
        saved: program.details[box.id],
        source: this.sourceAt(number),
        showValue: (value) => this.pickWhenFound(model.show({ value })),
        openBody: (body) => void this.attempt(this.onOpen(body, box)),
      }),
    );
  }
}

/** What the snapshot has of a stage. */
function savedGraph({ stages, boxes, places }: Program, stage: number): Graph | undefined {
  const { ops = 0, drawn } = stages[stage] ?? {};
  const own = drawn?.flatMap(([at, node]) => {
    const box = boxes[at];
    return box ? [{ ...box, ...(node !== null && { node }) }] : [];
  });
  return own && { ops, boxes: own, places };
}

function hint({ boxes }: Graph): string {
  if (boxes.length === 0) return "It has no ops, and returns no tensor.";
  const offers = [
    "a box for its source line",
    boxes.some((box) => box.fused) && "a fused one for its GPU kernel",
    boxes.some(({ label }) => /^(cond|while_loop)$/.test(label)) && "a branch or a loop to open it",
  ];
  return `Click ${new Intl.ListFormat("en-GB").format(offers.filter((text) => text !== false))}.`;
}
