import type { Source } from "../../common/source";
import { type Thumbnail, thumbnailCanvas, thumbnailKeys } from "../../tensor/thumbnail";
import type { Box, GraphMethods } from "../snapshot";
import type { Diagram } from "./diagram";

type Part = "value" | "gradient";

/** Fills in the pictures of the boxes that are in the window, so no other tensor is read. */
export class Thumbnails {
  private readonly known = new Map<string, Thumbnail | null>();

  constructor(
    private readonly diagram: Diagram,
    private readonly source: Source<GraphMethods>,
  ) {}

  /** Gradients change with each pass, and a live recording's with each op. */
  forget(): void {
    this.known.clear();
  }

  keys(): HTMLElement[] {
    const part = this.diagram.look.thumbnails;
    const shown = this.diagram.boxes.map((box) => part && this.known.get(keyOf(box, part)));
    return thumbnailKeys(shown.flatMap((thumbnail) => (thumbnail ? [thumbnail] : [])));
  }

  /** Those in hand show at once. */
  paint(): void {
    const part = this.diagram.look.thumbnails;
    for (const { box, slot } of part ? this.diagram.emptyThumbnails() : []) {
      const thumbnail = this.known.get(keyOf(box, part as Part));
      if (thumbnail === undefined) continue;
      slot.append(thumbnail ? thumbnailCanvas(thumbnail) : "–");
      slot.title = thumbnail ? `Its ${part}` : `It has no ${part} to show`;
    }
  }

  /** Gives whether it fetched any. A file has no window, so it needs them `all`. */
  async fetch(all = false): Promise<boolean> {
    for (let count = 0; ; count++) {
      this.paint();
      const part = this.diagram.look.thumbnails;
      const box = this.diagram.emptyThumbnails().find(({ isInSight }) => all || isInSight)?.box;
      if (!part || !box) return count > 0;
      const { result } = await this.source("thumbnail", { part, id: box[part] });
      this.known.set(keyOf(box, part), result.thumbnail);
    }
  }
}

function keyOf(box: Box, part: Part): string {
  return `${part} ${box[part]}`;
}
