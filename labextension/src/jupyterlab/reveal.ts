import type { Notebook } from "@jupyterlab/notebook";
import type { CellLine } from "../common/selection";

type Cell = Notebook["widgets"][number];

/** Answers the views in a notebook when they ask for a source line to be shown. */
export function revealLinesIn(notebook: Notebook): void {
  notebook.node.addEventListener("wb-reveal", (event) => {
    const cell = cellOf(notebook, event.detail);
    if (!cell) return;
    event.preventDefault();
    void select(notebook, cell, event.detail.line - 1);
  });
}

function cellOf({ widgets }: Notebook, { cell: count, line, source }: CellLine): Cell | undefined {
  const holdsLine = ({ model }: Cell) => {
    const text = model.sharedModel.getSource().split("\n")[line - 1];
    // A long line comes cut short.
    return text?.trim().startsWith(source?.replace(/\.\.\.$/, "") ?? "") ?? false;
  };
  const ranAs = (wanted: number | null) => (cell: Cell) => {
    const shared = cell.model.sharedModel;
    return "execution_count" in shared && shared.execution_count === wanted && holdsLine(cell);
  };
  // A cell that is still running may have no count yet.
  return widgets.find(ranAs(count)) ?? (source ? widgets.find(ranAs(null)) : undefined);
}

async function select(notebook: Notebook, cell: Cell, line: number): Promise<void> {
  notebook.deselectAll();
  notebook.activeCellIndex = notebook.widgets.indexOf(cell);
  cell.inputHidden = false;
  await notebook.scrollToCell(cell);
  await cell.ready;
  const { editor } = cell;
  if (!editor) return;
  const start = { line, column: 0 };
  editor.focus();
  editor.setSelection({ start, end: { line, column: editor.getLine(line)?.length ?? 0 } });
  editor.revealPosition(start);
}
