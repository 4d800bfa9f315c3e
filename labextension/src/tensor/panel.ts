import { type Child, element, hbox, muted, vbox } from "../common/dom";
import { formatBrief } from "../common/format";
import { latestOnly } from "../common/latest";
import type { Source } from "../common/source";
import { elementText, level, type Scalar } from "./data/elements";
import {
  around,
  contains,
  type Index,
  length,
  only,
  type Region,
  volume,
  zip,
} from "./data/region";
import { along, isWhole, regionOf, type Slice, subscript } from "./data/slice";
import { kernelStore, type Store, savedStore } from "./data/store";
import { Tile } from "./data/tile";
import { type Domain, naturalScale, paletteOf } from "./drawing/colour";
import type { Encoding } from "./drawing/encoding";
import { Grid } from "./drawing/grid";
import { isNumbered } from "./drawing/heatmap";
import { binEdges, histogram } from "./drawing/histogram";
import { legend } from "./drawing/legend";
import type { Frame } from "./frame";
import { Plot, type PlotOwner } from "./plot";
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
  readonly failing: boolean;
}

/** One tensor's marks and legend, in whatever frame it is given. */
export class TensorPanel {
  readonly saved: Tile;
  readonly store: Store;
  /** The cells that are on screen, or that were before a histogram. */
  shown: { frame: Frame; tile: Tile } | null = null;
  private readonly marks = element("div", "wb-marks");
  private readonly keys = hbox("wb-legend");
  readonly node = vbox("", this.marks, this.keys);
  private plots: Plot[] = [];
  private probed: { slice: Slice; tile: Tile } | null = null;

  constructor(
    readonly part: Part,
    private readonly owner: PanelOwner,
  ) {
    const { snapshot, source } = part;
    const saved = Tile.decode(snapshot.tile, snapshot.dtype);
    this.saved = saved;
    this.store = saved.exact ? savedStore(snapshot, saved) : kernelStore(snapshot, saved, source);
  }

  /** Gets what a frame needs, and gives the function that puts it on screen. */
  async prepare(frame: Frame): Promise<() => void> {
    const { snapshot, domain, hasOwnScale } = this.part;
    const { dtype, shape } = snapshot;
    const scale = hasOwnScale && frame.scale !== "log" ? naturalScale(domain) : frame.scale;
    const encoding = { dtype, domain, palette: paletteOf(scale, domain) };
    if (frame.mode === "histogram") {
      const edges = binEdges(encoding);
      const { counted } = frame;
      const counts = await this.store.histogram(counted, edges);
      const part = isWhole(counted, this.saved.region.map(length))
        ? null
        : subscript(counted, regionOf(counted), shape.length);
      return () => this.show([histogram(edges, counts, encoding, part)], frame, encoding, null);
    }
    const { shown } = this;
    const key = ({ slice, roles, region }: Frame) => JSON.stringify([slice, roles, region]);
    const tile =
      shown && key(shown.frame) === key(frame) ? shown.tile : await this.store.tile(frame);
    return () => this.show(this.draw(frame, tile, encoding), frame, encoding, tile);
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
    this.keys.replaceChildren(...legend(this.part.snapshot, frame, encoding, cells));
  }

  private draw(frame: Frame, tile: Tile, encoding: Encoding): HTMLElement[] {
    this.shown = { frame, tile };
    const axis = frame.axis("facets");
    const range = frame.slice[axis];
    const partial = frame.zoomed || !isWhole(frame.slice, this.saved.region.map(length));
    this.plots = Array.from({ length: frame.extent("facets") }, (_, facet) => {
      const grid = new Grid(frame, tile, facet);
      const plot = this.plots[facet] ?? new Plot(grid, this.owner, this.describe.bind(this));
      const title = range ? String(along(range, grid.indexAt(0, 0)[axis] ?? 0)) : "";
      const indexed = isNumbered(grid) ? partial : !range && (partial || frame.mode === "line");
      plot.show(grid, encoding, title, indexed);
      return plot;
    });
    return this.plots.map((plot) => plot.node);
  }

  private describe(index: Index, { frame, tile }: Grid): Child[] {
    const block = tile.blockAt(index);
    if (volume(block) === 1) return this.reading(frame, tile, index, block);

    // Across several planes, no single element lies under the cursor.
    if (zip(block, frame.roles).every(([span, role]) => role !== "slider" || length(span) === 1)) {
      const exact = this.holding(frame, index);
      if (exact) {
        const text = elementText(tile.at(index), this.part.snapshot.dtype);
        const extreme = frame.mode !== "image" && muted(`  most extreme in cell ${text}`);
        return [...this.reading(frame, exact, index, index.map(only)), extreme];
      }
      void this.probe([frame, index]);
    }
    return [...this.reading(frame, tile, index, block), muted("  most extreme")];
  }

  /** A subscript and what is there, which in an image is each of a pixel's channels. */
  private reading(frame: Frame, tile: Tile, index: Index, block: Region): Child[] {
    const { shape, dtype } = this.part.snapshot;
    const axis = frame.axis("channels");
    const count = frame.extent("channels");
    const values: Scalar[] =
      axis < 0
        ? [tile.at(index)]
        : Array.from({ length: count }, (_, channel) => tile.at(index.with(axis, channel)));
    const region = axis < 0 ? block : block.with(axis, [0, count]);
    const text = values.map((value) => elementText(value, dtype)).join(", ");
    const [first] = values;
    return [
      shape.length > 0 && muted(`${subscript(frame.slice, region, shape.length)} `),
      element("span", "wb-strong wb-value", text),
      count === 1 && Array.isArray(first) && muted(`  magnitude ${formatBrief(level(first))}`),
    ];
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
    if (this.owner.failing || this.holding(frame, index)) return;
    const region = zip(index, zip(frame.roles, frame.slice)).map(([i, [role, { size }]]) =>
      role === "slider" || role === "facets" ? only(i) : around(i, PROBE_SIDE, [0, size]),
    );
    try {
      this.probed = { slice: frame.slice, tile: await this.store.tile(frame.with({ region })) };
    } catch (error) {
      this.owner.report(error);
    }
    for (const plot of this.plots) plot.refresh();
  });
}
