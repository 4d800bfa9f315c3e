import { MAP_WIDTH } from "../../common/constants";
import { along, isWhole } from "../data/slice";
import type { Tile } from "../data/tile";
import type { Frame } from "../frame";
import type { Meaning } from "../meaning";
import type { Room } from "../room";
import { backdropAspect } from "./backdrop";
import { Grid } from "./grid";
import { isNumbered } from "./heatmap";
import { arrange, type Size } from "./layout";
import { type Ticking, tickMargins } from "./ticks";

/** What the values at the ends of a line's axis may take, in pixels. */
const LINE_MARGIN = 80;

/** One plot of a frame: all that it shows, or one of its facets. */
export interface Look extends Ticking {
  grid: Grid;
  caption: string;
  size: Size;
  /** Whether it has a tab to fill. */
  fills: boolean;
}

/** A frame's plots, in a grid `across` wide. The `key` changes when their places do. */
export function sheetOf(frame: Frame, tile: Tile, meaning: Meaning, room: Room | null) {
  const first = new Grid(frame, tile, 0);
  const [axis, facets] = [frame.axis("facets"), frame.extent("facets")];
  const range = frame.slice[axis];
  const numbered = isNumbered(first);
  const isLine = frame.mode === "line";
  const shape = [1, 1, ...meaning.shape].slice(-frame.slice.length);
  const partial = frame.zoomed || !isWhole(frame.slice, shape);
  const indexed = numbered ? partial : !range && (partial || isLine);
  const { over } = meaning.presentation;
  const margins = tickMargins(first, meaning, indexed);
  const layout = arrange(
    {
      facets,
      elements: [frame.extent("columns"), frame.extent("rows")],
      cells: frame.mode === "map" ? [first.columns, first.rows] : [1, 1],
      isLine,
      isLabelled: [frame.axis("rows"), frame.axis("columns")].some((x) => meaning.labelsOf(x)),
      isRigid: frame.mode === "image" || frame.overlaid,
      aspect: over && frame.overlaid ? backdropAspect(over, frame, meaning) : null,
      margins: isLine ? [LINE_MARGIN, margins[1]] : margins,
    },
    room ?? { width: MAP_WIDTH, height: null },
  );
  // Grids of numbers are as wide as their text, so they wrap as words do.
  const across = numbered ? 1 : layout.across;
  const fills = Boolean(room?.height);
  const plots = Array.from({ length: facets }, (_, facet): Look => {
    const grid = new Grid(frame, tile, facet);
    const index = range ? along(range, grid.indexAt(0, 0)[axis] ?? 0) : 0;
    return {
      grid,
      caption: range ? meaning.caption(axis, index) : "",
      size: layout.size,
      fills,
      indexed,
      rows: facet % across === 0,
      columns: numbered || facet + across >= facets,
    };
  });
  return { across, plots, key: String([across, fills, numbered && !fills ? [] : layout.size]) };
}
