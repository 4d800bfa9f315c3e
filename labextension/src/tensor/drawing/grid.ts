import type { Scalar } from "../data/elements";
import { type Index, stridesOf, zip } from "../data/region";
import type { Tile } from "../data/tile";
import type { Frame } from "../frame";
import type { Role } from "../snapshot";

/** One plane of a tile's cells: all that a frame shows, or one of its facets. */
export class Grid {
  readonly rows: number;
  readonly columns: number;

  constructor(
    readonly frame: Frame,
    readonly tile: Tile,
    readonly facet: number,
  ) {
    this.rows = tile.counts[frame.axis("rows")] ?? 1;
    this.columns = tile.counts[frame.axis("columns")] ?? 1;
  }

  /** How many elements a cell spans along the axis in a role. */
  step(role: Role): number {
    return this.tile.step[this.frame.axis(role)] ?? 1;
  }

  /** Whether zooming in would tell more elements apart. */
  get coarse(): boolean {
    return this.step("rows") > 1 || this.step("columns") > 1;
  }

  /** The element at a position counted in cells. Fractions reach inside a cell's block. */
  indexAt(row: number, column: number): Index {
    const offsets = {
      rows: Math.floor(row * this.step("rows")),
      columns: Math.floor(column * this.step("columns")),
      facets: this.facet,
      channels: 0,
      slider: 0,
    };
    return zip(this.frame.region, this.frame.roles).map(([[start, stop], role]) =>
      Math.min(start + offsets[role], stop - 1),
    );
  }

  /** The reverse, for an element that is in sight. */
  cellOf(index: Index): [row: number, column: number] {
    const place = (role: Role) => {
      const axis = this.frame.axis(role);
      return ((index[axis] ?? 0) - (this.frame.region[axis]?.[0] ?? 0) + 0.5) / this.step(role);
    };
    return [place("rows"), place("columns")];
  }

  /** Every cell's value, row by row. */
  values(channel = 0): Scalar[] {
    const { counts, cell } = this.tile;
    const strides = stridesOf(counts);
    const stride = (role: Role) => strides[this.frame.axis(role)] ?? 0;
    const first = this.facet * stride("facets") + channel * stride("channels");
    const [down, across] = [stride("rows"), stride("columns")];
    const values: Scalar[] = [];
    for (let row = 0; row < this.rows; row++) {
      for (let column = 0; column < this.columns; column++) {
        values.push(cell(first + row * down + column * across));
      }
    }
    return values;
  }
}
