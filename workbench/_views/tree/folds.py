"""Which groups of a tree start unfolded, and which of its rows a snapshot has room for."""

from collections.abc import Iterator

from workbench._views.base.protocol import encoded_size
from workbench._views.tree.rows import Table
from workbench._views.tree.schema import Page, Row

PAGE_ROWS, PAGE_BYTES = 50, 24_000
FIRST_ROWS = 28


def page(table: Table, parent: int, start: int) -> Page:
    rows, room = [], PAGE_BYTES
    for child in table.children[parent][start : start + PAGE_ROWS]:
        if (room := room - encoded_size(table.rows[child])) < 0:
            break
        rows.append(table.rows[child])
    return {"parent": parent, "start": start, "rows": rows}


def unfolded(table: Table) -> list[int]:
    """Whole levels while they fit, so that groups which are alike look alike."""
    found: list[int] = []
    level, room = [0], FIRST_ROWS
    while level:
        below = [child for group in level for child in table.children[group]]
        if (room := room - len(below)) < 0 and found:
            break
        found += level
        level = [child for child in below if table.children.get(child)]
    return found


def first_pages(table: Table, groups: list[int], room: int) -> list[Page]:
    """Of these groups, of those on the way to a NaN, of one more level, and then from the top."""
    pages = []
    below = (child for group in groups for child in table.children[group][:FIRST_ROWS])
    for group in dict.fromkeys([*groups, *_marked(table), *below, *table.children]):
        if table.children.get(group):
            made = page(table, group, 0)
            if (room := room - encoded_size(made) - 2) < 0:
                break
            pages.append(made)
    return pages


def _marked(table: Table) -> Iterator[int]:
    return (group for group in table.children if _is_marked(table.rows[group]))


def _is_marked(row: Row) -> bool:
    return any(
        name in counts for counts in (row, row.get("gradient", {})) for name in ("nans", "infs")
    )
