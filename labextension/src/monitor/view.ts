import { changesOf } from "../common/changes";
import { button, element, hbox, notice, spoken, vbox } from "../common/dom";
import { latestOnly } from "../common/latest";
import { rest } from "../common/pacing";
import { onRewrite } from "../common/rewrite";
import { reason, type Source } from "../common/source";
import { onScreen } from "../common/visibility";
import { prose } from "../ui/finding";
import { activationTable } from "./activations";
import { StepAxis, type Steps } from "./axis";
import { curveChart } from "./curve";
import { layerTable } from "./layers";
import { legend } from "./legend";
import { FEW_LAYERS, Pager } from "./pager";
import { progress } from "./progress";
import { Scrubber } from "./scrubber";
import type { MonitorMethods, MonitorSnapshot } from "./snapshot";
import { rowsOf, type Tab, Tabs } from "./tabs";
import { atLatest, leadUpTo, magnified } from "./zoom";

const PAUSE_MS = 250;
const SHARE_OF_KERNEL = 1 / 50;

export function monitorView(
  snapshot: MonitorSnapshot,
  source: Source<MonitorMethods>,
): HTMLElement {
  return new MonitorView(snapshot, source).node;
}

class MonitorView {
  readonly node = vbox("wb-monitor");
  private readonly header = hbox("");
  private readonly trouble = spoken(element("div", "wb-callout wb-monitor-trouble"));
  private readonly finding = element("div", "");
  private readonly curves = element("div", "wb-monitor-charts");
  private readonly layers = element("div", "");
  private readonly legend = hbox("wb-legend");
  private readonly notes = vbox("");
  private readonly failure = notice();
  private readonly scrubber = new Scrubber(
    this.node,
    (step) => (step === null && this.window ? this.zoomTo(this.window, null) : this.pick(step)),
    (factor) => this.zoomTo(magnified(this.axis, this.step ?? this.axis.count, factor)),
  );
  private readonly pager = new Pager(
    () => this.toggleLayers(),
    (page) => void this.turnTo(page),
  );
  private readonly tabs = new Tabs((tab) => this.switchTo(tab));
  private tab: Tab = "layers";
  private axis: StepAxis;
  /** Null follows the latest. */
  private step: number | null = null;
  /** Null shows the whole run. */
  private window: Steps | null = null;
  private isOpen = false;
  /** The charts and the table, which show their numbers for the picked step. */
  private readouts: { read(step: number | null): void }[] = [];

  constructor(
    private snapshot: MonitorSnapshot,
    private readonly source: Source<MonitorMethods>,
  ) {
    this.axis = new StepAxis(snapshot, null);
    this.node.append(this.header, this.trouble, this.curves, this.scrubber.node, this.tabs.node);
    this.node.append(this.layers, this.pager.node, this.legend, this.notes, this.failure);
    this.show(snapshot);
    onRewrite<MonitorSnapshot>(this.node, "monitor", (rewritten) => {
      const canFollow = rewritten.id === snapshot.id && this.failure.textContent === "";
      if (!canFollow) return false;
      this.onNews(rewritten);
      void this.refine(null);
      return true;
    });
    this.keepUp().catch((error) => {
      if (this.snapshot.state !== "running") return;
      this.header.replaceChildren(...progress(this.snapshot, false));
      this.failure.textContent = reason(error);
    });
  }

  /** Asks for news until the loop ends, but only while the view is on screen. */
  private async keepUp(): Promise<void> {
    const nextChange = changesOf(this.source);
    while (this.snapshot.state === "running") {
      await onScreen(this.node);
      const { page, count } = this.snapshot;
      const asked = { page: page.index, seen: count, ...(this.window && { window: this.window }) };
      const { result } = await this.source("poll", asked);
      if (result.snapshot) this.onNews(result.snapshot);
      await rest(PAUSE_MS, result.seconds, SHARE_OF_KERNEL);
      if (!result.snapshot) await nextChange();
    }
  }

  /** Polls and rewrites can cross, and can be of a page that the user has left. */
  private onNews(news: MonitorSnapshot): void {
    const { state, count, page } = this.snapshot;
    const isOfUse = news.count >= count && news.page.index === page.index;
    if (state === "running" && (isOfUse || news.state !== "running")) this.show(news);
  }

  private async turnTo(page: number): Promise<void> {
    try {
      const { result } = await this.source("poll", { page, seen: null });
      if (result.snapshot) this.show(result.snapshot);
      this.failure.textContent = "";
      void this.refine(null);
    } catch (error) {
      this.failure.textContent = `${reason(error)} The other rows are not in the saved output.`;
    }
  }

  private zoomTo(window: Steps | null, step = this.step): void {
    [this.window, this.step] = [window, step];
    this.show(this.snapshot);
    void this.refine(null);
  }

  /** The kernel has finer columns than fit in an output. Without it, those at hand will do. */
  private readonly refine = latestOnly<null>(async () => {
    if (this.window === null || this.axis.span === 1) return;
    const asked = { page: this.snapshot.page.index, seen: null, window: this.window };
    const reply = await this.source("poll", asked).catch(() => null);
    const finer = reply?.result.snapshot;
    const { count, state, page } = this.snapshot;
    const isCurrent = finer && finer.count >= count && finer.page.index === page.index;
    if (isCurrent && (state === "running" || finer.state === state)) this.show(finer);
  });

  /** The two tables share their pages, so the other one may have nothing on this page. */
  private switchTo(tab: Tab): void {
    this.tab = tab;
    this.show(this.snapshot);
    if (this.snapshot.page.index > 0) void this.turnTo(0);
  }

  private toggleLayers(): void {
    this.isOpen = !this.isOpen;
    this.show(this.snapshot);
  }

  private show(snapshot: MonitorSnapshot): void {
    const { step, isOpen } = this;
    if (this.window && step === null) this.window = atLatest(this.window, snapshot.count);
    [this.snapshot, this.axis] = [snapshot, new StepAxis(snapshot, this.window)];
    // A model without parameters has only activations.
    if (snapshot.page.total === 0 && snapshot.page.modules) this.tab = "activations";
    const charts = snapshot.curves.map((curve) => curveChart(curve, this.axis));
    const hasRows = rowsOf(snapshot, this.tab).length > 0 && snapshot.frames.length > 0;
    const tables = hasRows ? [this.table()] : [];
    this.readouts = [...charts, ...tables];

    this.header.replaceChildren(...progress(snapshot, true));
    this.curves.replaceChildren(...charts.map((chart) => chart.node));
    this.layers.replaceChildren(...tables.map((table) => table.node));
    this.legend.replaceChildren(...legend(snapshot, this.axis.span, this.tab));
    this.notes.replaceChildren(...snapshot.notes.map((note) => notice(note)));
    this.tabs.place(snapshot);
    this.pager.place(snapshot, isOpen, this.tab);
    this.showTrouble();
    this.pick(step);
  }

  private table() {
    const { layers, activations = [] } = this.snapshot;
    const count = this.isOpen ? Infinity : FEW_LAYERS;
    return this.tab === "layers"
      ? layerTable(layers.slice(0, count), this.axis)
      : activationTable(activations.slice(0, count), this.axis);
  }

  private showTrouble(): void {
    const { nonfinite } = this.snapshot;
    this.trouble.hidden = nonfinite === null;
    if (nonfinite === null) return;
    // The button stays through later news, and so keeps the focus.
    if (!this.trouble.hasChildNodes()) {
      const { step } = nonfinite;
      const onGo = () => this.zoomTo(leadUpTo(step, this.snapshot.count), step);
      const go = button("wb-link", onGo, "Go to that step");
      const symptom = element("strong", "", nonfinite.symptom);
      this.trouble.append(hbox("", symptom, go), this.finding);
    }
    // The explanation takes a while, and can come after the symptom.
    const parts = prose(nonfinite.finding ?? "");
    const text = parts.map((part) => (typeof part === "string" ? part : part.textContent)).join("");
    if (text !== this.finding.textContent) this.finding.replaceChildren(...parts);
  }

  private pick(step: number | null): void {
    this.step = step;
    this.scrubber.place(this.axis, step);
    for (const readout of this.readouts) readout.read(step);
  }
}
