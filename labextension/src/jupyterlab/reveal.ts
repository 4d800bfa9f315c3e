import type { Notebook } from "@jupyterlab/notebook";
import type { CellLine } from "../common/selection";

type Cell = Notebook["widgets"][number];

/** Answers a view that asks for a source line to be shown. Returns whether the notebook has it. */
export function revealLine(notebook: Notebook, event: CustomEvent<CellLine>): boolean {
  const cell = cellOf(notebook, event.detail);
  if (!cell) return false;
  event.preventDefault();
  void select(notebook, cell, rowOf(cell, event.detail.line));
  return true;
}

function cellOf({ widgets }: Notebook, { cell: count, line, source }: CellLine): Cell | undefined {
  const holdsLine = (cell: Cell) => {
    const text = rowsOf(cell)[rowOf(cell, line)];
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

function rowsOf({ model }: Cell): string[] {
  return model.sharedModel.getSource().split("\n");
}

/** IPython numbers a cell's lines from the first that is not blank. */
function rowOf(cell: Cell, line: number): number {
  return rowsOf(cell).findIndex((row) => row.trim() !== "") + line - 1;
}

async function select(notebook: Notebook, cell: Cell, line: number): Promise<void> {
  // A notebook that lies behind a view's tab has to come forward before it can scroll.
  await new Promise(requestAnimationFrame);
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
