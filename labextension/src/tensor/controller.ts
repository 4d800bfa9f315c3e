import { NUMBERED_COLUMNS } from "../common/constants";
import { button, element, hbox, muted, notice } from "../common/dom";
import { formatCount } from "../common/format";
import { latestOnly } from "../common/latest";
import { announce, type Selection } from "../common/selection";
import { reason, type Source } from "../common/source";
import { callFor } from "./call";
import { Controls } from "./controls/controls";
import { Raster } from "./data/raster";
import { type Index, length, product, zip } from "./data/region";
import { fromTensor, subscript, toTensor, wholeSlice } from "./data/slice";
import { naturalScale } from "./drawing/colour";
import { Frame } from "./frame";
import { Meaning } from "./meaning";
import { type PanelOwner, type Part, TensorPanel } from "./panel";
import type { LabelMethods, Presentation, Target } from "./snapshot";

/** Marks a pick as some tensor view's own. Being a symbol, it does not reach the kernel. */
const PICKED = Symbol.for("tensor-workbench.picked");

export interface ControllerOptions {
  /** The value in a recording that the tensors belong to, if any. */
  of?: Selection | undefined;
  replicas?: number;
  presentation?: Presentation | undefined;
  /** For the labels that a snapshot had no room for. */
  labels?: Source<LabelMethods> | undefined;
}

/** Controls the panels of one or more tensors of one shape, which always show the same frame. */
export class Controller implements PanelOwner {
  readonly panels: TensorPanel[];
  readonly controls: Controls;
  readonly meaning: Meaning;
  private readonly of: Selection | undefined;
  readonly caption = hbox("wb-caption");
  readonly failure = notice();
  private readonly shape: number[];
  private readonly whole: Frame["slice"];
  private frame: Frame;
  /** Runs ahead of the frame while a request is on its way. */
  private wanted: Frame;
  private picked: Index | null = null;
  /** The element to put the cursor on once the wanted frame is on screen. */
  private pointer: { index: Index; focus: TensorPanel | null } | null = null;

  constructor(parts: [Part, ...Part[]], options: ControllerOptions) {
    const { of, replicas = 1, presentation = {}, labels } = options;
    const [{ snapshot, domain }] = parts;
    const { shape, dtype, tile } = snapshot;
    const meaning = new Meaning(shape, presentation);
    this.of = of;
    this.meaning = meaning;
    this.panels = parts.map((part) => new TensorPanel(part, this));
    this.shape = shape;
    this.whole = wholeSlice(tile.region.map(length));
    const overview = this.panels.some((panel) => !panel.saved.exact);
    const scale = naturalScale(domain);
    const basics = { slice: this.whole, mode: "map" as const, scale, overview, replicas };
    this.frame = this.wanted = Frame.of(basics, presentation);
    const update = (change: (frame: Frame) => Frame) => this.update(change);
    const isComparison = parts.some((part) => part.hasOwnScale);
    const call = (frame: Frame) => callFor(frame, { meaning, naturalScale: scale, isComparison });
    this.controls = new Controls(meaning, this.frame, update, call);
    const long = shape.length === 1 && (shape[0] ?? 0) > NUMBERED_COLUMNS;
    const isLine = long && !/bool|complex/.test(dtype) && !presentation.frame;
    update((frame) => (isLine ? frame.inMode("line") : frame));
    if (labels && !meaning.isComplete) void this.fetchLabels(labels);
  }

  get failing(): boolean {
    return this.failure.textContent !== "";
  }

  update(change: (frame: Frame) => Frame): void {
    this.pointer = null;
    this.go(change(this.wanted));
  }

  pick(index: Index): void {
    this.choose(toTensor(this.frame.slice, index));
    this.markPicked();
    for (const panel of this.panels) panel.pointAt(index, false);
  }

  report(error: unknown): void {
    this.failure.textContent = `${reason(error)} The view keeps what it has.`;
  }

  onRedraw(): void {
    this.showCaption();
    this.markPicked();
  }

  /** Goes to the next match in a panel, after the element that was picked last. */
  async seek(panel: TensorPanel, target: Target): Promise<void> {
    try {
      const found = await panel.store.find(target, this.picked);
      if (found) this.jump(panel, found);
    } catch (error) {
      this.report(error);
    }
  }

  /** Picks an element by the tensor's own index, and goes there. */
  jump(panel: TensorPanel, index: Index): void {
    this.choose(this.padded(index));
    this.reveal(this.padded(index), panel);
  }

  /** Follows other views of the same recorded value, or else a widget's trait. */
  follow(selection: Selection): void {
    const { index, recording, value } = selection;
    const isOurs = this.of ? value === this.of.value : !(PICKED in selection);
    if (isOurs && recording === this.of?.recording && Array.isArray(index)) this.select(index);
  }

  /** Picks an element by the tensor's own index and goes there, but tells nobody. */
  select(index: Index): void {
    // A widget's trait may hand back a copy of what was just picked here.
    if (String(this.padded(index)) === String(this.picked)) return;
    if (index.length === this.shape.length && fromTensor(this.whole, this.padded(index))) {
      this.picked = this.padded(index);
      this.reveal(this.picked, null);
    } else {
      this.failure.textContent = `The selection [${index.join(", ")}] is not in this tensor.`;
    }
  }

  /** With no kernel, indices stand in for the labels that were not saved. */
  private async fetchLabels(source: Source<LabelMethods>): Promise<void> {
    const reply = await source("labels", {}).catch(() => null);
    if (!reply) return;
    this.meaning.complete(reply.result.labels);
    this.go(this.wanted);
  }

  private padded(index: Index): Index {
    return [0, 0, ...index].slice(-this.whole.length);
  }

  private choose(index: Index): void {
    this.picked = index;
    const own = index.slice(index.length - this.shape.length);
    const selection = { ...this.of, index: own, [PICKED]: true };
    announce(this.caption, selection);
  }

  private reveal(tensorIndex: Index, focus: TensorPanel | null): void {
    const within = fromTensor(this.wanted.slice, tensorIndex);
    const index = within ?? tensorIndex;
    this.pointer = { index, focus };
    this.go((within ? this.wanted : this.wanted.sliced(this.whole)).revealing(index));
  }

  private go(frame: Frame): void {
    this.wanted = frame;
    this.controls.show(frame);
    void this.load(frame);
  }

  private readonly load = latestOnly(async (frame: Frame) => {
    for (const panel of this.panels) panel.node.ariaBusy = "true";
    try {
      const painters = await Promise.all(this.panels.map((panel) => panel.prepare(frame)));
      for (const paint of painters) paint();
      this.frame = frame;
      this.failure.textContent = "";
      this.onRedraw();
      if (frame === this.wanted) this.point();
    } catch (error) {
      if (frame === this.wanted) this.wanted = this.frame;
      this.controls.show(this.wanted);
      this.report(error);
    }
    for (const panel of this.panels) panel.node.ariaBusy = null;
  });

  private markPicked(): void {
    const index = this.picked && fromTensor(this.frame.slice, this.picked);
    for (const panel of this.panels) panel.mark(index);
  }

  private point(): void {
    if (this.pointer === null) return;
    const { index, focus } = this.pointer;
    for (const panel of this.panels) panel.pointAt(index, panel === focus);
    this.pointer = null;
  }

  private showCaption(): void {
    const { frame } = this;
    const parts: HTMLElement[] = [];
    if (frame.zoomed) {
      const place = subscript(frame.slice, frame.region, this.shape.length);
      const fit = () => this.update((now) => now.fitted());
      parts.push(element("span", "wb-code", place), button("wb-link", fit, "Zoom out"));
    }
    const steps = this.panels.map((panel) => panel.shown?.tile.step ?? []);
    const block = Math.max(...steps.map(product));
    if (block > 1) {
      const coarse = steps.some((step) =>
        zip(step, frame.roles).some(([size, role]) => size > 1 && role !== "slider"),
      );
      const mark = frame.mode === "line" ? "point" : "cell";
      const most = `${steps.length > 1 ? "up to " : ""}${formatCount(block)} elements`;
      const hint = coarse ? " Click to zoom in." : "";
      const isMean = this.panels.some((panel) => panel.shown?.tile instanceof Raster);
      const what =
        frame.mode === "image"
          ? `A pixel ${isMean ? "is the mean of" : "stands for"}`
          : `A ${mark} shows the most extreme of`;
      parts.push(muted(`${what} ${most}.${hint}`));
    }
    const said = frame.mode === "histogram" ? [] : parts;
    // A link that is replaced by its like would lose the keyboard's focus.
    if (said.map((part) => part.textContent).join("") === this.caption.textContent) return;
    this.caption.replaceChildren(...said);
  }
}
