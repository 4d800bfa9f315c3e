"""The `%%record` cell magic."""

import ast
import sys
from typing import TYPE_CHECKING, Any

from workbench._base.weak import WeakKeys

if TYPE_CHECKING:
    from workbench._recording.recording import Recording

MAX_UNNAMED = 32

# The notebook's cell that made each unnamed recording.
_cells: WeakKeys["Recording", str] = WeakKeys()


def register() -> None:
    """Adds the magic if IPython is running, without importing it otherwise."""
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.register_magic_function(record_cell, "cell", "record")


def record_cell(line: str, cell: str) -> Any:
    """Run the cell inside `wb.record()` and show the recording. `%%record name` also keeps it."""
    __tracebackhide__ = True  # IPython then shows only the user's own frames.
    from workbench._recording.recording import record

    ipython = sys.modules["IPython"]
    shell, name = ipython.get_ipython(), line.strip()
    if name and not name.isidentifier():
        raise ipython.core.error.UsageError(f"%%record takes a variable's name, not {name!r}")

    # Not `run_cell`, which would swallow an error. The comment stands for the magic's own line.
    source = shell.transform_cell(f"# %%record {name}\n{cell}")
    file = shell.compile.cache(source, _running_cell(shell))
    tree = shell.compile.ast_parse(source, file)
    has_result = tree.body and isinstance(tree.body[-1], ast.Expr) and cell.rstrip()[-1] != ";"
    last = tree.body.pop() if has_result else None

    recording = record()
    shell.user_ns[name or "_recording"] = recording
    _hold(shell, cell, None if name else recording)
    ipython.display.display(recording)
    with recording:
        recording.learn_names(shell.user_ns)
        try:
            exec(shell.compile(tree, file, "exec"), shell.user_global_ns, shell.user_ns)
            if isinstance(last, ast.Expr):
                code = shell.compile(ast.Expression(last.value), file, "eval")
                return eval(code, shell.user_global_ns, shell.user_ns)
        finally:
            recording.learn_names(shell.user_ns)
    return None


def _hold(shell: Any, source: str, unnamed: "Recording | None") -> None:
    """Keeps an unnamed recording for its output, until its cell is run again or deleted."""
    metadata = getattr(shell, "parent_header", {}).get("metadata", {})
    cell = metadata.get("cellId", source)  # Some front ends give their cells no id.
    gone = {cell, *metadata.get("deletedCells", ())}
    # Among the user's variables, where the sidebar finds them and `%reset` frees them.
    held = shell.user_ns.setdefault("_recorded_cells", {})
    for count in [count for count, earlier in held.items() if _cells.get(earlier) in gone]:
        del held[count]
    if unnamed is not None:
        held[_running_cell(shell)], _cells[unnamed] = unnamed, cell
    for count in list(held)[:-MAX_UNNAMED]:
        del held[count]


def _running_cell(shell: Any) -> int:
    # Versions of IPython differ in when they advance `execution_count`.
    return len(shell.history_manager.input_hist_raw) - 1
