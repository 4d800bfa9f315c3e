/** The findings of `wb.explain` on a graph. */

import { changesOf } from "../common/changes";
import { button, element, hbox, muted } from "../common/dom";
import type { Source } from "../common/source";
import { onScreen } from "../common/visibility";
import { findingBadge, prose } from "../ui/finding";
import type { GraphModel } from "./model";
import type { Box, Graph, GraphMethods, Mention } from "./snapshot";

export function findingsAt(box: Box, { findings = [] }: Graph): Mention[] {
  return findings.filter(({ boxes }) => boxes.includes(box.id));
}

/** One badge stands for all of a box's findings, and pointing at it gives their headlines. */
export function boxBadge([first, ...others]: Mention[]): HTMLElement[] {
  if (!first) return [];
  const badge = findingBadge(first.kind, others.length > 0 ? ` +${others.length}` : "");
  badge.title = headlines([first, ...others]);
  return [badge];
}

/** A key for each kind of badge. It goes to each op of that kind in turn. */
export class FindingKeys {
  readonly node = hbox("wb-graph-findings");
  private shown = "";

  constructor(private readonly go: (finding: Mention) => void) {}

  show({ findings = [] }: Graph): void {
    this.node.hidden = findings.length === 0;
    // Going to an op redraws the graph, and must not take the focus from the key that was pressed.
    if (this.shown === headlines(findings)) return;
    this.shown = headlines(findings);
    const kinds = new Set(findings.map(({ kind }) => kind));
    const keys = [...kinds].flatMap((kind) => this.key(findings.filter((x) => x.kind === kind)));
    this.node.replaceChildren(
      ...keys,
      muted("A badge marks where trouble began; wb.explain says why."),
    );
  }

  private key(alike: Mention[]): HTMLElement[] {
    let presses = 0;
    const next = () => {
      const finding = alike[presses++ % alike.length];
      if (finding) this.go(finding);
    };
    return boxBadge(alike).map((badge) => button("wb-link", next, badge));
  }
}

export function findingLines(findings: Mention[]): HTMLElement[] {
  return findings.map(({ kind, headline }) =>
    element("div", "wb-mention", findingBadge(kind), " ", ...prose(headline)),
  );
}

/** Fetches the findings of a large recording, once its picture is on screen. */
export async function awaitFindings(
  view: HTMLElement,
  model: GraphModel,
  source: Source<GraphMethods>,
) {
  const nextChange = changesOf(source);
  while (model.graph.explaining) {
    await onScreen(view);
    const { folds } = model;
    const { result } = await source("findings", { folds });
    if (result.ready && !result.graph) return;
    if (!result.graph) await nextChange();
    else if (folds === model.folds) await model.grow(result.graph);
  }
}

function headlines(findings: Mention[]): string {
  return findings.map(({ headline }) => headline.replaceAll("`", "")).join("\n");
}
