"""The tree view: its snapshot, and what it asks for later."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Self

from workbench import _core
from workbench._analysis.notebook import variable_for
from workbench._analysis.tensor import photographs
from workbench._analysis.tree import contents, numbers
from workbench._tensor.replicas import is_packed
from workbench._views.base import registry
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Handlers, Reply, forwarded
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError, encoded_size
from workbench._views.base.retention import Hold
from workbench._views.base.view import View
from workbench._views.tensor import states
from workbench._views.tensor import view as tensor
from workbench._views.tensor.subject import Reader
from workbench._views.tree import folds, listing, picture
from workbench._views.tree.rows import Table, TableBuilder
from workbench._views.tree.schema import Opened, Page, Row, Side, TreeSnapshot

ROWS_BYTES, SNAPSHOT_BYTES = 44_000, 58_000  # The text and the PNG need room too.
MAX_PREVIEWS, PREVIEW_TILE_BYTES = 32, 4096
MAX_PREVIEWED_ELEMENTS = 2**22  # Each preview reads its array again.

_latest: deque[Table] = deque(maxlen=8)  # These unfold even when all that they show is gone.


@shows(contents.is_container)
def _view_of(container: object) -> View:
    if photographs.is_batch(container):
        return tensor.TensorView(container)
    array = numbers.as_array(container)
    return TreeView(container) if array is None else tensor.TensorView(numbers.as_tensor(array))


class TreeView(View):
    """What a module or a nest of containers held when the view was made."""

    _picture = staticmethod(picture.draw)

    def __init__(self, container: object) -> None:
        made = _core.muted(lambda: TableBuilder(container))
        self._table, self._totals, self._held = made.table, made.totals, made.holds
        self._root: Row = made.table.rows[0] | {"name": variable_for(container) or ""}
        self._unfolded = folds.unfolded(made.table)
        self._pages = folds.first_pages(made.table, self._unfolded, ROWS_BYTES)
        self._text = ""  # In place of the listing, for a module that displays itself.
        self._owners: list[Callable[[], object]] = [weakref.ref(self)]
        with suppress(TypeError):  # A list or a dict has no weak references.
            self._owners.append(weakref.ref(container))

    def __repr__(self) -> str:
        return self._text or listing.text(self._root, self._totals, self._pages, self._unfolded)

    def _titled(self, title: str) -> Self:
        self._root["name"] = title
        return self

    def _holds(self) -> list[Hold]:
        return self._held

    def _snapshot(self) -> TreeSnapshot:
        _latest.append(self._table)
        references = [x.reference for x in self._table.readings.values() if x.reference]
        subject = partial(_while_any_lives, self._table, [*self._owners, *references])
        made: TreeSnapshot = {
            "kind": "tree",
            "id": registry.register(subject, HANDLERS),
            "root": self._root,
            "totals": self._totals,
            "pages": self._pages,
            "unfolded": self._unfolded,
            "previews": [],
        }
        made["previews"] += self._previews(SNAPSHOT_BYTES - encoded_size(made))
        return made

    def _previews(self, room: int) -> Iterator[Opened]:
        saved = {row["id"] for page in self._pages for row in page["rows"]}
        readings = [(key, x) for key, x in self._table.readings.items() if key[0] in saved]
        elements = MAX_PREVIEWED_ELEMENTS
        for (row, side), reading in readings[:MAX_PREVIEWS]:
            if reading.size <= elements:
                elements -= reading.size
                with suppress(UnavailableError):
                    preview = _opened(self._table, row, side, PREVIEW_TILE_BYTES)
                    if (size := encoded_size(preview) + 2) <= room:
                        room -= size
                        yield preview


def _while_any_lives(table: Table, references: list[Callable[[], object]]) -> Table | None:
    """The rows outlast the arrays that have changed, for as long as anything else is left."""
    is_wanted = table in _latest or any(reference() is not None for reference in references)
    return table if is_wanted else None


def _children(table: Table, /, parent: int, start: int) -> Reply[Page]:
    return Reply(folds.page(table, parent, start))


def _reader(table: Table, /, row: int, side: Side) -> Reader:
    reading = table.readings[row, side]
    if reading.reference is None:
        raise UnavailableError(f"This was not read: {reading.text or 'it has no elements'}.")
    if (read := reading.reference()) is None:
        raise UnavailableError("This has changed or been freed since it was shown; show it again.")
    return read


def _opened(table: Table, row: int, side: Side, tile_bytes: int) -> Opened:
    value, handle = _reader(table, row, side)(None), table.readings[row, side].handle
    if states.state_of(value) or is_packed(value):
        whole = tensor.TensorView(value)._snapshot()
        whole["id"] = None
    else:
        whole = {**tensor.snapshot(_core.ready(value), None, tile_bytes), **handle}
    return {"row": row, "side": side, "tensor": whole}


def _open(table: Table, /, row: int, side: Side) -> Reply[Opened]:
    return Reply(_opened(table, row, side, tensor.SNAPSHOT_TILE_BYTES))


HANDLERS: Handlers = {
    "children": _children,
    "open": _open,
    **forwarded(_reader, tensor.PART_HANDLERS),
}


@prefetches("tree")
def _prefetch(page: Prefetcher, made: TreeSnapshot) -> None:
    """Every row comes before any array."""
    rows = [made["root"]]
    for row in rows:
        start = 0
        while start < row.get("children", 0):
            if (fetched := page.fetch("children", parent=row["id"], start=start)) is None:
                return
            rows += fetched["rows"]
            start += len(fetched["rows"])
    for row in page.take(sorted((x for x in rows if x.get("opens")), key=lambda x: x["id"])):
        for side in ["value", "gradient"][: 1 + ("gradient" in row)]:
            if opened := page.fetch("open", row=row["id"], side=side):
                whole, inner = opened["tensor"], page.with_args(row=row["id"], side=side)
                if whole["kind"] == "tensor":
                    tensor.prefetch(inner, whole)
                for index, part in enumerate(whole.get("parts", [])):
                    tensor.prefetch(inner.with_args(part=index), part)
