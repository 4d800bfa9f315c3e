import { element, hbox, sampleKey, vbox } from "../common/dom";
import type { Source } from "../common/source";
import { thumbnailKeys } from "../tensor/thumbnail";
import { fillTable } from "../ui/table";
import { Branch } from "./branch";
import { type Columns, headings } from "./cells";
import { header } from "./header";
import { navigate } from "./keys";
import { leafView } from "./leaf";
import { marks } from "./marks";
import { TreeModel } from "./model";
import type { Row, TreeMethods, TreeSnapshot } from "./snapshot";

export function treeView(snapshot: TreeSnapshot, source: Source<TreeMethods>): HTMLElement {
  const columns = columnsOf(snapshot);
  const table = element("table", "wb-table");
  fillTable(table, headings(columns), []);
  const body = table.tBodies[0] as HTMLElement;
  const legend = hbox("wb-legend");
  const root = new Branch(
    {
      model: new TreeModel(snapshot.pages, source),
      columns,
      unfolded: new Set(snapshot.unfolded),
      leaf: (row, path) => leafView(row, path, snapshot.previews, source),
      onChange: redraw,
    },
    snapshot.root,
  );
  const visible = () => root.visible().slice(1);
  const keepTabStop = navigate(body, visible);

  function redraw(): void {
    arrange(body, root.linesBelow());
    keepTabStop();
    const rows = visible().map(({ row }) => row);
    legend.replaceChildren(...keys(rows, columns));
    legend.hidden = legend.childElementCount === 0;
  }

  redraw();
  table.hidden = !root.opens;
  const badges = marks(snapshot.root, (isMarked) => root.reveal(isMarked));
  const scroller = element("div", "wb-tree-table", table);
  return vbox("wb-tree", header(snapshot, badges), scroller, legend);
}

function columnsOf({ root, totals }: TreeSnapshot): Columns {
  return {
    counted: totals.others > 0 ? "elements" : "parameters",
    total: root.count ?? 0,
    hasArrays: totals.arrays > 0,
    hasGradients: root.gradient !== undefined,
  };
}

/** A line that stays is not moved, since that would take the keyboard's focus from it. */
function arrange(body: HTMLElement, lines: HTMLElement[]): void {
  const wanted = new Set<Element>(lines);
  for (const line of [...body.children]) if (!wanted.has(line)) line.remove();
  let next = body.firstElementChild;
  for (const line of lines) {
    if (line === next) next = line.nextElementSibling;
    else body.insertBefore(line, next);
  }
}

function keys(rows: Row[], { counted }: Columns): HTMLElement[] {
  const thumbnails = rows.flatMap((row) => [row.thumbnail, row.gradient?.thumbnail]);
  const hasShares = rows.some(({ kind, count }) => kind === "group" && count);
  return [
    ...(hasShares ? [sampleKey("wb-tree-share", `share of the ${counted}`)] : []),
    ...thumbnailKeys(thumbnails.filter((each) => each !== undefined)),
  ];
}
