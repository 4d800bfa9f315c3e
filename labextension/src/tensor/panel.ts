import { type Child, element, hbox, muted, vbox } from "../common/dom";
import { latestOnly } from "../common/latest";
import type { Source } from "../common/source";
import { onScreen } from "../common/visibility";
import { elementText } from "./data/elements";
import { Raster } from "./data/raster";
import { around, contains, type Index, length, only, volume, zip } from "./data/region";
import { isWhole, regionOf, type Slice, subscript } from "./data/slice";
import { kernelStore, type Store, savedStore } from "./data/store";
import { Tile } from "./data/tile";
import type { Domain } from "./drawing/colour";
import { type Encoding, encodingOf } from "./drawing/encoding";
import type { Grid } from "./drawing/grid";
import { binEdges, histogram } from "./drawing/histogram";
import { legend } from "./drawing/legend";
import { sheetOf } from "./drawing/sheet";
import type { Frame } from "./frame";
import type { Meaning } from "./meaning";
import { Plot, type PlotOwner } from "./plot";
import * as reading from "./reading";
import { type Room, roomOf, watchRoom } from "./room";
import type { SavedTile, TensorMethods, TensorSnapshot } from "./snapshot";

/** The side of the exact tiles that hovering fetches; nothing this small is reduced. */
const PROBE_SIDE = 64;

type Filled = TensorSnapshot & { tile: SavedTile };

export function isFilled(snapshot: TensorSnapshot): snapshot is Filled {
  return snapshot.tile !== null;
}

export interface Part {
  snapshot: Filled;
  domain: Domain;
  source: Source<TensorMethods>;
  /** For a difference, whose signs need not be those of the tensors beside it. */
  hasOwnScale?: boolean;
}

export interface PanelOwner extends PlotOwner {
  report(error: unknown): void;
  /** A panel has drawn its frame again of its own accord. */
  onRedraw(): void;
  readonly failing: boolean;
  readonly meaning: Meaning;
}

/** One tensor's marks and legend, in whatever frame it is given. */
export class TensorPanel {
  readonly saved: Tile;
  readonly store: Store;
  /** The cells that are on screen, or that were before a histogram. */
  shown: { frame: Frame; tile: Tile; encoding: Encoding } | null = null;
  private readonly marks = element("div", "wb-marks");
  private readonly keys = hbox("wb-legend");
  readonly node = vbox("", this.marks, this.keys);
  private plots: Plot[] = [];
  private probed: { slice: Slice; tile: Tile } | null = null;
  private room: Room | null = null;
  private isCounting = false;
  /** The layout of what is on screen, which a new room may leave as it is. */
  private arrangement = "";
  private refinedLast: Tile | null = null;

  constructor(
    readonly part: Part,
    private readonly owner: PanelOwner,
  ) {
    const { snapshot, source } = part;
    const saved = Tile.decode(snapshot.tile, snapshot.dtype);
    const opening = owner.meaning.presentation.frame;
    this.saved = saved;
    this.store = saved.exact
      ? savedStore(snapshot, saved)
      : kernelStore(snapshot, saved, source, opening);
    watchRoom(this.marks, () => this.resize());
  }

  /** Gets what a frame needs, and gives the function that puts it on screen. */
  async prepare(frame: Frame): Promise<() => void> {
    const { snapshot, domain, hasOwnScale = false } = this.part;
    const encoding = encodingOf(snapshot, domain, frame, hasOwnScale);
    if (frame.mode === "histogram") {
      const { counted } = frame;
      const counts = await this.store.histogram(frame, binEdges(encoding));
      const part = isWhole(counted, this.saved.region.map(length))
        ? null
        : subscript(counted, regionOf(counted), snapshot.shape.length);
      const chart = histogram(binEdges(encoding), counts, encoding, part);
      return () => this.show([chart], frame, encoding, null);
    }
    const { shown } = this;
    const isSame = shown?.frame.cellsKey === frame.cellsKey;
    const tile = isSame ? shown.tile : await this.store.tile(frame, encoding.pixels);
    return () => this.draw(frame, tile, encoding);
  }

  pointAt(index: Index, focus: boolean): void {
    this.plotOf(index)?.pointAt(index, focus);
  }

  /** Outlines the picked element, if there is one and it is in sight. */
  mark(index: Index | null): void {
    const holder = index && this.plotOf(index);
    for (const plot of this.plots) plot.mark(plot === holder ? index : null);
  }

  private plotOf(index: Index): Plot | undefined {
    const axis = this.shown?.frame.axis("facets") ?? -1;
    const facet = (index[axis] ?? 0) - (this.shown?.frame.region[axis]?.[0] ?? 0);
    return this.plots[facet];
  }

  private show(marks: HTMLElement[], frame: Frame, encoding: Encoding, cells: Tile | null): void {
    // A plot that stays where it is keeps the focus, and the pointer that is dragging it.
    const kept = this.marks.children;
    if (marks.length !== kept.length || marks.some((mark, i) => mark !== kept[i])) {
      this.marks.replaceChildren(...marks);
    }
    this.isCounting = cells === null;
    if (this.isCounting) this.marks.classList.remove("wb-sheet");
    const { meaning } = this.owner;
    this.keys.replaceChildren(...legend(this.part.snapshot, frame, encoding, cells, meaning));
  }

  private draw(frame: Frame, tile: Tile, encoding: Encoding): void {
    this.shown = { frame, tile, encoding };
    const { meaning } = this.owner;
    // Facets would otherwise show for a moment at a width that is only a guess.
    if (frame.axis("facets") >= 0 && this.marks.clientWidth > 0) this.room ??= roomOf(this.marks);
    const { across, plots, key } = sheetOf(frame, tile, meaning, this.room);
    this.arrangement = key;
    this.marks.classList.toggle("wb-sheet", across > 1);
    this.marks.style.setProperty("--wb-across", String(across));
    this.plots = plots.map((look, facet) => {
      const plot = this.plots[facet] ?? new Plot(look.grid, this.owner, this.describe.bind(this));
      plot.show(look, encoding, meaning);
      return plot;
    });
    const nodes = this.plots.map((plot) => plot.node);
    this.show(nodes, frame, encoding, tile);
    void this.refine();
  }

  private resize(): void {
    const room = roomOf(this.marks);
    this.room = room;
    this.marks.classList.toggle("wb-filling", room.height !== null);
    this.marks.style.setProperty("--wb-room", `${room.height ?? 0}px`);
    if (!this.shown || this.isCounting) return;
    const { frame, tile, encoding } = this.shown;
    if (sheetOf(frame, tile, this.owner.meaning, room).key === this.arrangement) return;
    this.draw(frame, tile, encoding);
    this.owner.onRedraw();
  }

  /** Replaces a preview, or an overview that has a tab to fill, with the kernel's finer cells. */
  private async refine(): Promise<void> {
    if (!this.shown) return;
    const { frame, tile, encoding } = this.shown;
    const isRough = this.part.snapshot.preview !== undefined || Boolean(this.room?.height);
    if (!isRough || tile === this.refinedLast) return;
    this.refinedLast = tile;
    const fetch = this.store.finer(frame, tile, encoding.pixels);
    if (!fetch) return;
    await onScreen(this.node);
    // With no kernel the preview stays, which is nothing to report.
    const finer = await fetch().catch(() => null);
    if (!finer || this.shown.tile !== tile || this.isCounting) return;
    this.draw(this.shown.frame, finer, this.shown.encoding);
    this.owner.onRedraw();
  }

  private describe(index: Index, { frame, tile }: Grid): Child[] {
    const { meaning } = this.owner;
    const { dtype } = this.part.snapshot;
    const said = (block: typeof frame.region, ...found: Child[]) => [
      reading.place(frame, block, meaning),
      ...found,
      reading.labels(frame, block, meaning),
    ];
    const block = tile.blockAt(index);
    const isDrawn = tile instanceof Raster;
    if (volume(block) === 1 && !isDrawn) {
      return said(block, ...reading.values(frame, tile, index, dtype));
    }

    // Across several planes, no single element lies under the cursor.
    if (zip(block, frame.roles).every(([span, role]) => role !== "slider" || length(span) === 1)) {
      const exact = this.holding(frame, index);
      if (exact) {
        const extreme =
          frame.mode !== "image" &&
          muted(`  most extreme in cell ${elementText(tile.at(index), dtype)}`);
        return said(index.map(only), ...reading.values(frame, exact, index, dtype), extreme);
      }
      void this.probe([frame, index]);
    }
    if (frame.mode === "image") {
      return said(index.map(only), muted(this.owner.failing ? "not saved" : "…"));
    }
    return said(block, ...reading.values(frame, tile, index, dtype), muted("  most extreme"));
  }

  /** The exact tile in hand, if it holds this element in all its channels. */
  private holding(frame: Frame, index: Index): Tile | null {
    if (this.probed?.slice !== frame.slice) return null;
    const { tile } = this.probed;
    const channels = tile.counts[frame.axis("channels")] ?? 1;
    return contains(tile.region, index) && channels === frame.extent("channels") ? tile : null;
  }

  private readonly probe = latestOnly(async ([frame, index]: [Frame, Index]) => {
    // After a failure only a deliberate action tries again, not every move of the pointer.
    if (this.owner.failing || this.holding(frame, index) || !this.shown) return;
    const region = zip(index, zip(frame.roles, frame.slice)).map(([i, [role, { size }]]) =>
      role === "slider" || role === "facets" ? only(i) : around(i, PROBE_SIDE, [0, size]),
    );
    try {
      const tile = await this.store.exact(frame.slice, region);
      this.probed = { slice: frame.slice, tile };
    } catch (error) {
      this.owner.report(error);
    }
    for (const plot of this.plots) plot.refresh();
  });
}
