import { type Dtype, readElement, type Scalar } from "./elements";
import { type Index, length, type Region, type Span, zip } from "./region";
import type { TileLayout } from "./snapshot";

/** A grid of cells over a region. A cell holds the most extreme element of its block. */
export class Tile {
  readonly region: Region;
  readonly step: number[];
  /** Whether every block is a single element. */
  readonly exact: boolean;

  constructor(
    layout: TileLayout,
    readonly dtype: Dtype,
    private readonly data: DataView,
  ) {
    this.region = layout.region;
    this.step = layout.step;
    this.exact = layout.step.every((step) => step === 1);
  }

  static decode(encoded: TileLayout & { data: string }, dtype: Dtype): Tile {
    const bytes = Uint8Array.from(atob(encoded.data), (character) => character.charCodeAt(0));
    return new Tile(encoded, dtype, new DataView(bytes.buffer));
  }

  /** The value of the cell whose block holds this index. */
  at(index: Index): Scalar {
    const position = this.region.reduce((outer, span, axis) => {
      const step = this.step[axis] ?? 1;
      const cell = Math.floor(((index[axis] ?? 0) - span[0]) / step);
      return outer * Math.ceil(length(span) / step) + cell;
    }, 0);
    return readElement(this.data, this.dtype, position);
  }

  blockAt(index: Index): Region {
    return zip(this.region, zip(this.step, index)).map(([[start, stop], [step, i]]): Span => {
      const first = i - ((i - start) % step);
      return [first, Math.min(first + step, stop)];
    });
  }
}
