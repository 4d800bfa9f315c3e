import { element, notice } from "../../common/dom";
import { deliver, type Selection } from "../../common/selection";
import { embedded, reason, type Source } from "../../common/source";
import { placementView } from "../../placement/view";
import { toggle } from "../../ui/toolbar";
import type { GraphMethods } from "../snapshot";

/** The placement view of the same recording, which opens beneath a graph. */
export class PlacementPanel {
  readonly node = element("div", "wb-graph-placement");
  readonly toggle = toggle("Placement", "Where each op ran, and what was copied", (isOn) => {
    void this.open(isOn);
  });

  /** A pick does not reach the views that it is made inside of, so the graph is told directly. */
  constructor(
    private readonly source: Source<GraphMethods>,
    private readonly selection: () => Selection,
    onPick: (selection: Selection) => void,
  ) {
    this.node.addEventListener("wb-select", ({ detail }) => onPick(detail));
  }

  private async open(open: boolean): Promise<void> {
    this.node.replaceChildren();
    if (!open) return;
    const source = embedded(this.source, "placement", {});
    const view = await source("open", {}).then(
      ({ result }) => placementView(result, source),
      (error) => notice(`${reason(error)} The output did not save its placement.`),
    );
    if (this.toggle.ariaPressed !== "true") return;
    this.node.replaceChildren(view);
    deliver(this.node, this.selection());
  }
}
