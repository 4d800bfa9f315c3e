import { button, type Child, element, muted, notice } from "../common/dom";
import { formatBrief, formatCount } from "../common/format";
import { latestOnly } from "../common/latest";
import { reason } from "../common/source";
import { briefText, exactText, level, type Scalar } from "./elements";
import { Figure, type FigureOwner } from "./figure";
import {
  around,
  formatRegion,
  type Index,
  leading,
  length,
  only,
  plane,
  type Region,
  same,
  volume,
  zip,
} from "./region";
import { AxisSlider } from "./slider";
import type { TensorSnapshot } from "./snapshot";
import type { Tiles } from "./tiles";
import type { Viewport } from "./viewport";

/** A click opens this many of the overview's cells along each axis, and no fewer elements. */
const ZOOM = { cells: 8, elements: 64 };

/** The interactive part of a tensor view: which region is on screen, and what is under the cursor. */
export class Explorer implements FigureOwner {
  readonly node: HTMLElement;
  private readonly figure: Figure;
  private readonly sliders: AxisSlider[];
  private readonly caption = element("div", "wb-row wb-caption");
  private readonly failure = notice();
  private viewport: Viewport;
  /** Runs ahead of the viewport's region while a request is on its way. */
  private wanted: Region;

  constructor(
    private readonly snapshot: TensorSnapshot,
    private readonly tiles: Tiles,
  ) {
    this.viewport = tiles.home;
    this.wanted = tiles.home.region;
    this.figure = new Figure(tiles.home, snapshot.scale, this);
    this.sliders = leading(snapshot.shape).map(
      (size, axis) =>
        new AxisSlider(axis, size, !tiles.saved.exact, (span) =>
          this.go(this.wanted.with(axis, span)),
        ),
    );
    const axes = element("div", "wb-row", ...this.sliders.map((slider) => slider.node));
    axes.hidden = this.sliders.length === 0;
    this.node = element("div", "wb-stack", axes, this.caption, this.figure.node, this.failure);
    this.showControls();
  }

  /** Goes to one element, given by the tensor's own index. */
  async reveal(tensorIndex: number[]): Promise<void> {
    const { saved } = this.tiles;
    const index = [0, 0, ...tensorIndex].slice(-saved.region.length);
    const nearby = zip(plane(index), plane(saved.region)).map(([i, bounds]) =>
      saved.exact ? bounds : around(i, ZOOM.elements, bounds),
    );
    const region = [...leading(index).map(only), ...nearby];
    await this.go(region);
    if (same(this.viewport.region, region)) this.figure.pointAt(index);
  }

  activate(index: Index): void {
    const { region, tile } = this.viewport;
    if (plane(tile.step).every((step) => step === 1)) return;
    const closer = zip(index, zip(region, tile.step)).map(([i, [bounds, step]]) =>
      around(i, Math.max(ZOOM.cells * step, ZOOM.elements), bounds),
    );
    void this.go([...leading(region), ...plane(closer)]);
  }

  describe(index: Index): Child[] {
    const { tile } = this.viewport;
    const rank = this.snapshot.shape.length;
    const reading = (region: Region, value: Scalar): Child[] => [
      rank > 0 && muted(`${formatRegion(region, rank)} `),
      element("span", "wb-value", exactText(value, tile.dtype)),
      Array.isArray(value) && muted(`  magnitude ${formatBrief(level(value))}`),
    ];
    const block = tile.blockAt(index);
    const cell = tile.at(index);
    if (volume(block) === 1) return reading(block, cell);

    // Across several planes, no single element lies under the cursor.
    if (volume(leading(block)) === 1) {
      const exact = this.tiles.holding(index);
      if (exact) {
        // Four floats in full would make the tooltip wider than the map.
        const text = Array.isArray(cell) ? briefText : exactText;
        const extreme = muted(`  most extreme in cell ${text(cell, tile.dtype)}`);
        return [...reading(index.map(only), exact.at(index)), extreme];
      }
      void this.probe(index);
    }
    return [...reading(block, cell), muted("  most extreme")];
  }

  private go(region: Region): Promise<void> {
    this.wanted = region;
    this.showControls();
    return this.load(region);
  }

  private readonly load = latestOnly(async (region: Region) => {
    try {
      this.viewport = await this.tiles.viewport(region);
      this.figure.show(this.viewport);
      this.failure.textContent = "";
    } catch (error) {
      this.wanted = this.viewport.region;
      this.report(error);
    }
    this.showControls();
  });

  private readonly probe = latestOnly(async (index: Index) => {
    // After a failure only a deliberate action tries again, not every move of the pointer.
    if (this.failure.textContent || this.tiles.holding(index)) return;
    await this.tiles.probe(index).catch((error) => this.report(error));
    this.figure.refresh();
  });

  private report(error: unknown): void {
    this.failure.textContent = `${reason(error)} Only the saved overview can be shown.`;
  }

  private showControls(): void {
    for (const [slider, span] of zip(this.sliders, this.wanted)) slider.show(span);

    const { region, tile } = this.viewport;
    const whole = [...leading(region), ...plane(this.tiles.saved.region)];
    const parts: HTMLElement[] = [];
    if (!same(region, whole)) {
      parts.push(element("span", "wb-code", formatRegion(region, this.snapshot.shape.length)));
      parts.push(button("wb-link", () => this.go(whole), "Zoom out"));
    }
    if (!tile.exact) {
      const block = tile.blockAt(this.viewport.indexAt(0, 0));
      const hint = plane(block).some((span) => length(span) > 1) ? " Click to zoom in." : "";
      parts.push(
        muted(`A cell shows the most extreme of ${formatCount(volume(block))} elements.${hint}`),
      );
    }
    this.caption.replaceChildren(...parts);
    this.caption.hidden = parts.length === 0;
  }
}
