"""A tree's first rows in words, for its plain text and its picture."""

from collections.abc import Iterator

from workbench._base.formats import bytes_text, counted
from workbench._views.tree.schema import Nonfinite, Page, Row, Totals


def visible(root: Row, pages: list[Page], unfolded: list[int]) -> Iterator[tuple[int, Row]]:
    """Each row with its depth. What a group does not list is a row too."""
    by_parent = {x["parent"]: x["rows"] for x in pages if x["start"] == 0}

    def below(group: Row, depth: int) -> Iterator[tuple[int, Row]]:
        rows = by_parent.get(group["id"], [])
        for row in rows:
            yield depth, row
            if row["id"] in unfolded:
                yield from below(row, depth + 1)
        if more := group.get("children", 0) + group.get("omitted", 0) - len(rows):
            yield depth, {"id": -1, "name": "...", "kind": "value", "text": f"{more:,} more"}

    return below(root, 0)


def headline(root: Row, totals: Totals) -> str:
    elements = totals["elements"]
    frozen, buffers = elements.get("frozen", 0), elements.get("buffer", 0)
    parameters = elements.get("parameter", 0) + frozen
    amounts = [
        parameters and counted(parameters, "parameter") + f" ({frozen:,} frozen)" * bool(frozen),
        buffers and f"{buffers:,} in buffers",
        totals["others"] and counted(totals["others"], "element"),
        counted(totals["arrays"], "tensor"),
        totals["nbytes"] and bytes_text(totals["nbytes"]),
    ]
    return f"{root['name'] or root['type']}: {', '.join(x for x in [*amounts, marks(root)] if x)}"


def description(row: Row) -> str:
    role = row.get("role")
    words = [
        row.get("type"),
        "shape" in row and str(tuple(row["shape"])),
        row.get("dtype"),
        row.get("device"),
        role != "parameter" and role,
        "tied" in row and f"tied to {row['tied']}",
        row["kind"] != "group" and row.get("text"),
    ]
    return " ".join(word for word in words if word)


def count(row: Row) -> str:
    return f"{row['count']:,}" if "count" in row else ""


def statistics(row: Row) -> str:
    pairs = zip(("mean", "std"), row.get("statistics", ()), strict=False)
    return "  ".join(f"{name} {number}" for name, number in pairs)


def marks(row: Row) -> str:
    found = [*_nonfinite(row), *(f"{x} in gradient" for x in _nonfinite(row.get("gradient", {})))]
    if "unread" in row:
        found.append(f"{row['unread']:,} not read")
    return ", ".join(found)


def _nonfinite(counts: Nonfinite) -> list[str]:
    named = {"NaN": counts.get("nans"), "inf": counts.get("infs")}
    return [f"{number:,} {name}" for name, number in named.items() if number]


def text(root: Row, totals: Totals, pages: list[Page], unfolded: list[int]) -> str:
    table = [
        ("  " * depth + row["name"], description(row), count(row), statistics(row), marks(row))
        for depth, row in visible(root, pages, unfolded)
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = (
        "  ".join(f"{x:{side}{w}}" for x, side, w in zip(line, "<<><<", widths, strict=True))
        for line in table
    )
    return "\n".join([headline(root, totals), *(line.rstrip() for line in lines)])
