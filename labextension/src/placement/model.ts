import { changesOf } from "../common/changes";
import { latestOnly } from "../common/latest";
import { restFromRecording } from "../common/pacing";
import type { Selection } from "../common/selection";
import type { Source } from "../common/source";
import { onScreen } from "../common/visibility";
import { confined, shifted } from "../ui/span";
import { EVERY_COPY } from "./ledger";
import type {
  LedgerPage,
  Overview,
  Picked,
  PlacementMethods,
  PlacementSnapshot,
  Query,
  Span,
  Window,
} from "./snapshot";

/** A ledger with more copies than this opens by line. */
const FEW_COPIES = 8;

export type Wanted = Pick<Selection, "node" | "value"> & { copy?: number };

/** What is in sight and what is picked. It asks the kernel only for what its snapshot lacks. */
export class PlacementModel {
  overview: Overview;
  window: Window;
  page: LedgerPage;
  picked: Picked | null = null;
  /** Null for the whole recording, however it grows. */
  private zoom: Span | null = null;
  /** Null until the user chooses one. */
  private query: Query | null = null;
  private picks = 0;

  constructor(
    private snapshot: PlacementSnapshot,
    private readonly source: Source<PlacementMethods>,
    private readonly onChange: () => void,
  ) {
    this.overview = snapshot.overview;
    this.window = snapshot.window;
    this.page = this.opening;
  }

  get span(): Span {
    return this.zoom ?? [0, this.overview.duration];
  }

  async zoomTo(span: Span | null): Promise<void> {
    this.zoom = span && confined(span, [0, this.overview.duration]);
    if (!this.zoom && this.isSaved) this.window = this.snapshot.window;
    this.onChange();
    await this.fetchWindow(null);
  }

  /** With `at`, it turns to whichever page has that copy. */
  async turn(query: Query, at?: number): Promise<void> {
    const holds = (page: LedgerPage) =>
      isSame(page.query, query) && (at === undefined || page.rows.some((row) => row.copy === at));
    const saved = this.isSaved ? this.snapshot.pages.find(holds) : undefined;
    const before = this.query;
    this.query = query;
    try {
      const page = saved ?? (await this.source("ledger", { query, at })).result;
      if (query !== this.query) return;
      [this.page, this.query] = [page, page.query];
      this.onChange();
    } catch (error) {
      if (query === this.query) this.query = before;
      throw error;
    }
  }

  /** Shows what is in hand at once, and then all that the kernel knows. */
  async pick(wanted: Wanted): Promise<void> {
    const ticket = ++this.picks;
    const known = this.find(wanted);
    if (known.op || known.copy) this.show(known);
    const { result } = await this.source("locate", wanted).catch((error) => {
      if (known.op || known.copy) return { result: known };
      throw error;
    });
    if (ticket !== this.picks) return;
    this.show(result);
    await Promise.all([this.bringIntoSight(result), this.list(result.copy?.copy)]);
  }

  /** Until the block ends, asking only while `view` is on screen. */
  async keepUp(view: HTMLElement): Promise<void> {
    const nextChange = changesOf(this.source);
    while (this.overview.live) {
      await onScreen(view);
      const { zoom, query } = this;
      const asked = { span: zoom, query: query ?? this.opening.query };
      const { result } = await this.source("poll", asked);
      // Its output may have been rewritten meanwhile, and a click needs its button to stay.
      const isShown = this.overview.live && !view.matches(":active");
      if (isShown) {
        this.overview = result.overview;
        if (zoom === this.zoom) this.window = result.window;
        if (query === this.query) this.page = result.page;
        this.onChange();
      }
      await restFromRecording(result);
      if (isShown && this.overview.live) await nextChange();
    }
  }

  /** Takes the snapshot that replaces a live one. The user's zoom and page stay. */
  async finish(snapshot: PlacementSnapshot): Promise<void> {
    [this.snapshot, this.overview, this.window] = [snapshot, snapshot.overview, snapshot.window];
    await Promise.all([this.zoomTo(this.zoom), this.turn(this.query ?? this.opening.query)]);
  }

  private get opening(): LedgerPage {
    return this.snapshot.pages[this.overview.copies > FEW_COPIES ? 1 : 0];
  }

  /** Whether the snapshot is still the latest news. */
  private get isSaved(): boolean {
    return this.overview === this.snapshot.overview;
  }

  private readonly fetchWindow = latestOnly(async () => {
    const { zoom } = this;
    const whole = this.snapshot.window;
    const isEnough = this.isSaved && (zoom === null || isExact(whole));
    this.window = isEnough ? whole : (await this.source("window", { span: zoom })).result;
    this.onChange();
  });

  private find({ node, copy }: Wanted): Picked {
    const rows = [this.page, ...this.snapshot.pages].flatMap((page) => page.rows);
    const row = rows.find((x) => x.count === 1 && (x.copy === copy || (x.node ?? NaN) === node));
    for (const [lane, { name, bars }] of this.window.lanes.entries()) {
      const bar = bars.find(([, , ops, , its]) => ops === 1 && its === (row?.node ?? node));
      const call = bar && this.window.calls[bar[5]];
      if (!call) continue;
      const op = { ...call, node: bar[4], lane, device: name, start: bar[0], duration: bar[1] };
      return { op, copy: row ?? null };
    }
    return { op: null, copy: row ?? null };
  }

  private show(picked: Picked): void {
    this.picked = picked;
    this.onChange();
  }

  private async bringIntoSight({ op, copy }: Picked): Promise<void> {
    const [from, to] = this.span;
    const { start = from, duration = 0 } = op ?? copy ?? {};
    if (start + duration >= from && start <= to) return;
    await this.zoomTo(shifted([from, to], (start - from) / (to - from) - 0.5));
  }

  private async list(copy: number | undefined): Promise<void> {
    const { rows, query } = this.page;
    if (copy === undefined || rows.some((row) => row.count === 1 && row.copy === copy)) return;
    await this.turn({ ...EVERY_COPY, order: query.by === "copy" ? query.order : "time" }, copy);
  }
}

function isSame(a: Query, b: Query): boolean {
  return a.by === b.by && a.order === b.order && a.page === b.page && !a.only && !b.only;
}

/** Whether every op and copy has a mark of its own, so that zooming in needs no kernel. */
function isExact({ lanes, arrows, undrawn }: Window): boolean {
  const isWhole = lanes.every((lane) => lane.bars.length === lane.ops);
  return isWhole && undrawn === 0 && arrows.every(([, , , , count]) => count === 1);
}
