import type { Source } from "../common/source";
import {
  contains,
  type Index,
  leading,
  only,
  plane,
  type Region,
  type Span,
  same,
  zip,
} from "./region";
import type { TensorSnapshot, TileLayout } from "./snapshot";
import { Tile } from "./tile";
import { Viewport } from "./viewport";

/** The side of the exact tiles that hovering fetches; the kernel reduces nothing this small. */
const PROBE_SIDE = 128;

/** A tensor's data: from the snapshot where that is enough, and otherwise from the source. */
export class Tiles {
  /** What the view opens on: the first plane of the snapshot's cells. */
  readonly home: Viewport;
  private probed: Tile | null = null;

  constructor(
    private readonly snapshot: TensorSnapshot,
    readonly saved: Tile,
    private readonly source: Source,
  ) {
    const first = leading(saved.step).map((step): Span => [0, step]);
    this.home = new Viewport(saved, [...first, ...plane(saved.region)]);
  }

  async viewport(region: Region): Promise<Viewport> {
    const inHand = this.saved.exact || same(region, this.home.region);
    return new Viewport(inHand ? this.saved : await this.fetch(region), region);
  }

  /** The exact tile in hand, if it holds this element. */
  holding(index: Index): Tile | null {
    return this.probed && contains(this.probed.region, index) ? this.probed : null;
  }

  /** Fetches the exact tile that holds this element. */
  async probe(index: Index): Promise<void> {
    const aligned = zip(plane(index), plane(this.saved.region)).map(([i, [, size]]): Span => {
      const start = i - (i % PROBE_SIDE);
      return [start, Math.min(start + PROBE_SIDE, size)];
    });
    this.probed = await this.fetch([...leading(index).map(only), ...aligned]);
  }

  private async fetch(region: Region): Promise<Tile> {
    const centre = this.snapshot.summary.mean ?? 0;
    const { result, buffers } = await this.source<TileLayout>("tile", { region, centre });
    return new Tile(result, this.snapshot.dtype, buffers[0] as DataView);
  }
}
