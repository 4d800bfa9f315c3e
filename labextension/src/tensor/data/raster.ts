import type { RasterLayout } from "../snapshot";
import { Tile } from "./tile";

/** Images as the kernel drew them, one above another. They hold colours, and no elements. */
export class Raster extends Tile {
  override readonly exact = false;

  private constructor(
    layout: RasterLayout,
    readonly bitmap: ImageBitmap,
    /** The pixels of each level that is not finite: none, if they are too many to list. */
    readonly nonfinite: [level: number, pixels: number[]][],
  ) {
    super(layout, () => {
      throw new Error("A raster has no elements.");
    });
  }

  static async of(layout: RasterLayout, file: ArrayBufferView): Promise<Raster> {
    const blob = new Blob([file as ArrayBufferView<ArrayBuffer>], { type: "image/webp" });
    const listed = Object.entries(layout.nonfinite).map(([name, pixels]): [number, number[]] => [
      Number(name.replace("inf", "Infinity")),
      pixels,
    ]);
    return new Raster(layout, await createImageBitmap(blob), listed);
  }
}
