"""Finds the same boxes in another iteration of a loop, so that what was open there stays open."""

from collections import Counter
from collections.abc import Iterator, Mapping

from workbench._analysis.graph.outline import Item, Outline


def counterparts(
    outline: Outline, opened: Mapping[str, int], page: int, loop: str, step: int
) -> dict[str, str]:
    """By the key of each item in sight at `step` of a loop, its like at the step that is open."""

    def parts(item: Item, step: int) -> dict[object, Item]:
        seen, found = Counter[object](), dict[object, Item]()
        for child in outline.children(item, max(0, min(step, item.count - 1)), page):
            seen[likeness := outline.likeness(child)] += 1
            found[likeness, seen[likeness]] = child
        return found

    def pairs(old: dict[object, Item], new: dict[object, Item]) -> Iterator[tuple[str, str]]:
        for likeness, item in old.items():
            if item.kind != "rest" and (other := new.get(likeness)):
                yield (key := outline.key(item)), outline.key(other)
                if key in opened and item.kind != "op":
                    yield from pairs(parts(item, opened[key]), parts(other, opened[key]))

    items = outline.roots(page)
    while items:
        item = items.pop()
        key = outline.key(item)
        if key == loop and key in opened and item.kind == "repeat":
            return dict(pairs(parts(item, step), parts(item, opened[key])))
        if item.kind == "pages" or (key in opened and item.kind not in ("op", "rest")):
            items += parts(item, opened.get(key, item.count - 1)).values()
    return {}
