import { button, element, hbox, muted, vbox } from "../common/dom";
import { formatCount, plural } from "../common/format";
import { latestOnly } from "../common/latest";
import { onRewrite } from "../common/rewrite";
import { announce, follow, isPickIn, type Selection } from "../common/selection";
import { reason, type Source } from "../common/source";
import { toggle, tool } from "../ui/toolbar";
import { GraphBrowser } from "./browser";
import { COLOURINGS } from "./drawing/colouring";
import { awaitFindings, FindingKeys } from "./findings";
import { keepUp } from "./live";
import { Inspector } from "./panels/inspector";
import { PlacementPanel } from "./panels/placement";
import { Profiler } from "./panels/profiler";
import { colourMenu, viewportTools } from "./panels/toolbar";
import type { Box, Contents, GraphMethods, GraphSnapshot } from "./snapshot";

// Of the ops of a model's largest part. An encoder has about half as many as its decoder.
const MAIN_PART_SHARE = 1 / 4;

/** A view that embeds the graph, and shows the selection in its own way, wants no `inspector`. */
export function graphView(
  snapshot: GraphSnapshot,
  source: Source<GraphMethods>,
  { inspector = true } = {},
): HTMLElement {
  return new GraphView(snapshot, source, inspector).node;
}

class GraphView extends GraphBrowser<GraphSnapshot> {
  readonly node: HTMLElement;
  private readonly profiler: Profiler;
  private readonly placement: PlacementPanel;
  private readonly status = element("span", "wb-row wb-status wb-graph-status");
  private readonly tools = hbox("wb-graph-tools");
  private readonly findings = new FindingKeys((at) => this.pickWhenFound(this.model.show(at)));
  private readonly banner = element("div", "wb-callout wb-raised");
  private readonly details: HTMLElement | null;
  private readonly overlay = tool(
    "Backward ops",
    "Give the ops of derivatives boxes of their own",
    () => this.attempt(this.model.reload(!this.model.folds.overlay)),
  );

  constructor(
    snapshot: GraphSnapshot,
    private readonly source: Source<GraphMethods>,
    inspecting: boolean,
  ) {
    super(snapshot, source, "Only the boxes in hand can be shown.");
    const { model } = this;
    this.profiler = new Profiler(model, source, (node, path) =>
      this.pickWhenFound(path === null ? model.show({ node }) : model.showModule(node, path)),
    );
    const followSelection = latestOnly((selection: Selection) => this.followSelection(selection));
    this.placement = new PlacementPanel(
      source,
      () => selectionOf(model.box(this.selected)),
      followSelection,
    );
    this.placement.toggle.hidden = !inspecting;
    const hint = muted("Click a box for its source line, value and gradient.");
    this.details = inspecting ? element("div", "", hint) : null;
    this.fillTools();

    const title = element("span", "wb-name", snapshot.title ?? "Tape");
    this.node = vbox(
      "wb-graph",
      hbox("", title, this.status, this.tools),
      this.banner,
      this.diagram.node,
      this.keys,
      this.findings.node,
      this.problem,
      this.profiler.node,
      this.placement.node,
      this.details,
    );
    this.draw();

    follow(this.node, followSelection);
    onRewrite<GraphSnapshot>(this.node, "graph", (rewritten) => {
      if (rewritten.id !== snapshot.id) return false;
      // A view that is keeping up has newer news than any snapshot from mid-run.
      if (rewritten.live) return !this.stalled;
      if (this.snapshot.live) void this.finish(rewritten);
      return true;
    });
    this.fetchFindings();
    keepUp(this.node, model, source).catch((error) => {
      this.stalled = true;
      this.draw();
      this.problem.textContent = `${reason(error)} This is the graph before its block ended.`;
    });
  }

  private get snapshot(): GraphSnapshot {
    return this.model.snapshot;
  }

  private get failed(): Box | undefined {
    return this.diagram.boxes.findLast((box) => box.error !== undefined);
  }

  /** Where a model that starts open is best looked at: its blocks, or its encoder and decoder. */
  private get mainParts(): Box[] {
    const isInModule = (box: Box) => this.model.box(box.parent)?.path !== undefined;
    const parts = this.diagram.boxes.filter(isInModule);
    const most = Math.max(...parts.map(({ ops = 0 }) => ops));
    return parts.filter(({ ops }) => ops !== undefined && ops >= most * MAIN_PART_SHARE);
  }

  /** The block has ended, and what was shown of its gradients and times is out of date. */
  private async finish(final: GraphSnapshot): Promise<void> {
    this.stalled = false;
    const isUntouched = this.selected === null && this.model.open.size === 0;
    await this.attempt(this.model.finish(final));
    if (final.failure) this.diagram.bringIntoSight(this.failed?.id);
    else if (isUntouched) this.diagram.centre(this.mainParts);
    await this.refresh();
  }

  /** Brings what is beneath the diagram into line with a newer graph. */
  private async refresh(): Promise<void> {
    this.fetchFindings();
    this.measure();
    const box = this.model.box(this.selected);
    if (box) this.select(box);
    if (!this.profiler.node.hidden) await this.profiler.load();
  }

  private measure(): void {
    const colouring = COLOURINGS[this.colourBy]?.([]);
    void this.attempt(this.model.measure(colouring?.readsElements ?? false));
  }

  private fetchFindings(): void {
    awaitFindings(this.node, this.model, this.source).catch((error) => {
      this.problem.textContent = `${reason(error)} This graph was not checked for findings.`;
    });
  }

  private fillTools(): void {
    const { profiler } = this;
    const profile = toggle("Profile", "Time and memory by op, source line and module", (isOn) => {
      profiler.node.hidden = !isOn;
      if (isOn) void profiler.load();
    });
    const colours = colourMenu((name) => {
      this.colourBy = name;
      this.mark();
      this.measure();
    });
    // The oldest snapshots have no measurements to colour or to list.
    profile.hidden = colours.hidden = this.snapshot.profile === undefined;
    const zooms = viewportTools(this.diagram.viewport);
    this.tools.append(this.search.node, colours, this.tracers, this.overlay, profile);
    this.tools.append(this.placement.toggle, zooms);
  }

  protected onSight(): void {
    const id = this.selected ?? this.failed?.id;
    this.diagram.bringIntoSight(id);
    if (id === undefined) this.diagram.centre(this.mainParts);
  }

  protected override draw(): void {
    const { graph, folds } = this.model;
    const { ops, dropped, live, stopped, derived, failure, boxes } = graph;
    const following = live && this.selected === null && this.diagram.viewport.isAtEnd;
    super.draw();
    this.findings.show(graph);
    if (following) this.diagram.bringIntoSight();

    this.status.replaceChildren(muted(plural(ops, "op")));
    if (dropped)
      this.status.append(muted(`and ${formatCount(dropped)} more that it had no room for`));
    if (live && !this.stalled) this.status.append(element("span", "wb-key wb-live", "live"));
    if (stopped) this.status.append(element("span", "wb-key wb-stopped", "stopped"));
    this.tools.hidden = boxes.length === 0;
    if (this.details) this.details.hidden = boxes.length === 0;
    this.overlay.hidden = !derived;
    this.overlay.ariaPressed = String(!folds.overlay);
    this.banner.hidden = !failure;
    if (failure) {
      const show = () => this.pickWhenFound(this.model.show({ node: failure.node }));
      this.banner.replaceChildren(`${failure.error} `, button("wb-link", show, "Show"));
    }
  }

  private select(box: Box, picked?: Selection): void {
    this.selected = box.id;
    this.mark();
    this.details?.replaceChildren(
      new Inspector(this.snapshot, this.model.graph, this.inspectorSource, picked).of(box),
    );
  }

  /** The inspector shows a tape's latest gradients, and the boxes must not go on showing others. */
  private readonly inspectorSource: Source<GraphMethods> = async (method, args) => {
    const reply = await this.source(method, args);
    const { pass_count } = reply.result as Partial<Contents>;
    if ((pass_count ?? 0) > (this.model.graph.pass_count ?? Infinity)) {
      void this.attempt(this.model.reload().then(() => this.refresh()));
    }
    return reply;
  };

  /** Selects a box for the user, and tells the other views. */
  protected pick(box: Box): void {
    this.select(box);
    const { recording } = this.snapshot;
    if (recording === undefined) return;
    announce(this.node, { recording, ...selectionOf(box) });
  }

  private async followSelection(selection: Selection): Promise<void> {
    if (!isPickIn(this.snapshot.recording, selection)) return;
    const { node, value } = selection;
    await this.pickWhenFound(this.model.show({ node, value }), (box) => {
      // The tensors of a box that is open follow by themselves, and keep their zoom.
      if (box.id !== this.selected) this.select(box, selection);
    });
  }
}

function selectionOf(box: Box | undefined): Selection {
  return { node: box?.node ?? null, value: box && box.value >= 0 ? box.value : null };
}
