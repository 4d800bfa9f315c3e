/** The views that a finding opens beneath itself. */

import { element, notice } from "../common/dom";
import { deliver, type Selection } from "../common/selection";
import { embedded, type Reply, reason, type Source } from "../common/source";
import type { GraphMethods } from "../graph/snapshot";
import { graphView } from "../graph/view";
import { tapeView } from "../tape/view";
import { tensorView } from "../tensor/view";
import type { Exhibit, Finding, ReportMethods, ReportSnapshot } from "./snapshot";

export interface Evidence {
  label: string;
  open(): Promise<HTMLElement[]>;
}

export function evidenceOf(
  finding: Finding,
  report: ReportSnapshot,
  source: Source<ReportMethods>,
): Evidence[] {
  const { exhibit, node, has_step } = finding;
  const at = selectionOf(finding, report);
  const op = opName(finding);
  const found: Evidence[] = [];
  if (exhibit) found.push(tensorAt(exhibit, op, report, source));
  if (has_step) {
    const steps = embedded(source, "tape", {});
    const open = () => fetched(steps("open", {}), report.tape, (made) => tapeView(made, steps, at));
    found.push({ label: `The backward step of ${op}`, open });
  } else if (node !== null) {
    found.push({
      label: `${op} in the graph`,
      open: () => graphAt(at, embedded(source, "graph", {})),
    });
  }
  return found;
}

export function selectionOf({ node, exhibit }: Finding, { recording }: ReportSnapshot): Selection {
  const value = exhibit?.id ?? null;
  return { recording, node, value, ...(exhibit?.index && { index: exhibit.index }) };
}

/** The call that the sentences name, and the step inside it that the views open at. */
function opName({ op, called }: Finding): string {
  return called && called !== op ? `\`${called}\` (its \`${op}\`)` : `\`${op}\``;
}

function tensorAt(
  exhibit: Exhibit,
  op: string,
  report: ReportSnapshot,
  source: Source<ReportMethods>,
): Evidence {
  const { id, part, stamp, name, role, index, saved } = exhibit;
  const tiles = embedded(source, "exhibit", { id, part, stamp });
  const options = { of: { recording: report.recording, value: id }, ...(index && { at: index }) };
  const value = name ? `\`${name}\`` : role && `the ${role} of ${op}`;
  const tensor =
    part === "gradient"
      ? `the gradient ${value ? `at ${value}` : "itself"}`
      : value || "the tensor";
  return {
    label: index ? `Element [${index.join(", ")}] of ${tensor}` : tensor.replace(/^t/, "T"),
    open: () => fetched(tiles("open", {}), saved, (made) => tensorView(made, tiles, options)),
  };
}

function graphAt(at: Selection, source: Source<GraphMethods>): Promise<HTMLElement[]> {
  return fetched(source("open", {}), undefined, (made) => {
    const view = element("div", "", graphView(made, source));
    deliver(view, at);
    return view;
  });
}

/** A view of the kernel's snapshot, or failing that of the one that the output saved. */
function fetched<Snapshot>(
  opened: Promise<Reply<Snapshot>>,
  saved: Snapshot | undefined,
  view: (snapshot: Snapshot) => HTMLElement,
): Promise<HTMLElement[]> {
  return opened.then(
    ({ result }) => [view(result)],
    (error) =>
      saved
        ? [notice(`${reason(error)} This is what the output saved.`), view(saved)]
        : [notice(`${reason(error)} The output did not save this.`)],
  );
}
