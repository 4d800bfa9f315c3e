import { bytesOf } from "../../common/base64";
import type { Dtype, TileLayout } from "../snapshot";
import { readerOf, type Scalar } from "./elements";
import { type Index, length, positionOf, product, type Region, type Span, zip } from "./region";

/** A grid of cells over a region. A cell holds the most extreme element of its block. */
export class Tile {
  readonly region: Region;
  readonly step: number[];
  /** How many cells there are along each axis. */
  readonly counts: number[];
  /** Whether every block is a single element. */
  readonly exact: boolean;

  constructor(
    { region, step }: TileLayout,
    /** Gives a cell by its place in row-major order. */
    readonly cell: (position: number) => Scalar,
  ) {
    this.region = region;
    this.step = step;
    this.counts = zip(region, step).map(([span, block]) => Math.ceil(length(span) / block));
    this.exact = step.every((block) => block === 1);
  }

  static over(layout: TileLayout, dtype: Dtype, data: DataView): Tile {
    return new Tile(layout, readerOf(data, dtype));
  }

  static decode(encoded: TileLayout & { data: string }, dtype: Dtype): Tile {
    return Tile.over(encoded, dtype, new DataView(bytesOf(encoded.data).buffer));
  }

  /** The value of the cell whose block holds this index. */
  at(index: Index): Scalar {
    const cell = this.region.map(([start], axis) =>
      Math.floor(((index[axis] ?? 0) - start) / (this.step[axis] ?? 1)),
    );
    return this.cell(positionOf(cell, this.counts));
  }

  values(): Scalar[] {
    return Array.from({ length: product(this.counts) }, (_, position) => this.cell(position));
  }

  blockAt(index: Index): Region {
    return zip(this.region, zip(this.step, index)).map(([[start, stop], [step, i]]): Span => {
      const first = i - ((i - start) % step);
      return [first, Math.min(first + step, stop)];
    });
  }
}
