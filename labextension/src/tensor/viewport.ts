import type { Scalar } from "./elements";
import { type Index, leading, length, plane, type Region } from "./region";
import type { Tile } from "./tile";

/** The part of a tile that is on screen: one plane of its cells. */
export class Viewport {
  readonly rows: number;
  readonly columns: number;

  constructor(
    readonly tile: Tile,
    readonly region: Region,
  ) {
    const [rows, columns] = plane(region);
    const [rowStep, columnStep] = plane(tile.step);
    this.rows = Math.ceil(length(rows) / rowStep);
    this.columns = Math.ceil(length(columns) / columnStep);
  }

  /** The element at a position counted in cells. Fractions reach inside a cell's block. */
  indexAt(row: number, column: number): Index {
    const [rows, columns] = plane(this.region);
    const [rowStep, columnStep] = plane(this.tile.step);
    return [
      ...leading(this.region).map(([start]) => start),
      Math.min(rows[0] + Math.floor(row * rowStep), rows[1] - 1),
      Math.min(columns[0] + Math.floor(column * columnStep), columns[1] - 1),
    ];
  }

  /** Every cell's value, row by row. */
  values(): Scalar[] {
    return Array.from({ length: this.rows * this.columns }, (_, cell) =>
      this.tile.at(this.indexAt(Math.floor(cell / this.columns), cell % this.columns)),
    );
  }
}
