import { element, notice, vbox } from "../common/dom";
import { onRewrite } from "../common/rewrite";
import { announce, deliver, follow, isPickIn, type Selection } from "../common/selection";
import { embedded, type Source } from "../common/source";
import { graphView } from "../graph/view";
import { PassChooser } from "./passes";
import type { PassOutline, TapeMethods, TapeSnapshot } from "./snapshot";
import { Stepper, type StepperOwner } from "./stepper";

const NO_PASS =
  "There are no steps yet. Call tape.gradient, or run wb.grad, wb.jvp or PyTorch's backward() " +
  "inside wb.record(), and display this again.";

const STILL_OPEN = "The steps will show when the block has ended.";

/** The graph, and the steps of one pass at a time. Each follows what is picked in the other. */
export function tapeView(
  snapshot: TapeSnapshot,
  source: Source<TapeMethods>,
  /** Opens at the step of this node, or failing that of this value, in whichever pass has it. */
  at?: Selection,
) {
  const { recording, passes, advice } = snapshot;
  const forGraph = embedded(source, "graph", {});
  const graph = element("div", "", graphView(snapshot.graph, forGraph, { inspector: false }));
  // The controls go on top: the graph grows as steps unfold it, and would move them about.
  const controls = element("div", "");
  const panel = element("div", "wb-tape-panel");
  const chooser = new PassChooser(passes, (like, index) => {
    const known = steppers.get(`${like.mode} ${index}`);
    if (known) turnTo(known.pass).open("user");
    else void current.turn(like, index);
  });
  // A graph of scalars shows their numbers. Any other would only push the step out of sight.
  const parts = isOfScalars(snapshot) ? [graph, panel] : [panel, graph];
  const view = vbox("wb-tape", chooser.node, controls, ...parts);
  // The steps come with the final snapshot. Until then the graph keeps up by itself.
  onRewrite<TapeSnapshot>(view, "tape", ({ id, live }) => id === snapshot.id && live === true);
  const [first] = passes;
  if (!first) {
    panel.append(notice(snapshot.graph.live ? STILL_OPEN : NO_PASS));
    return view;
  }

  const steppers = new Map<string, Stepper>();
  const owner: StepperOwner = {
    source,
    recording,
    advice,
    turnTo,
    onStep: ({ node, results }, isOwn) => {
      const selection = { recording, node, value: results[0]?.value ?? null };
      if (isOwn) announce(panel, selection);
      else deliver(graph, selection);
    },
  };
  for (const pass of passes) stepperOf(pass);
  let current = stepperOf(first);

  function stepperOf(pass: PassOutline): Stepper {
    const key = `${pass.mode} ${pass.index ?? 0}`;
    const stepper = steppers.get(key) ?? new Stepper(pass, owner);
    steppers.set(key, stepper);
    return stepper;
  }

  function turnTo(pass: PassOutline): Stepper {
    current.close();
    current = stepperOf(pass);
    chooser.show(pass);
    controls.replaceChildren(current.controls);
    panel.replaceChildren(current.details);
    return current;
  }

  turnTo(first).open(at ? "other" : "opening");
  if (at) {
    deliver(graph, { recording, ...at });
    void current.follow(at);
  }
  follow(panel, (selection) => {
    if (isPickIn(recording, selection)) void current.follow(selection);
  });
  return view;
}

function isOfScalars({ passes }: TapeSnapshot): boolean {
  const contents = passes.flatMap((pass) => Object.values(pass.contents));
  return contents.length > 0 && contents.every((content) => typeof content === "string");
}
