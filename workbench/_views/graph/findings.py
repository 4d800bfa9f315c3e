"""The findings of `explain` as badges on a graph, without holding up its first picture."""

from typing import NamedTuple

from workbench._analysis.backward.rules import without_user_code
from workbench._analysis.explain.explain import report_on
from workbench._analysis.graph.boxes import Box
from workbench._analysis.graph.outline import Outline
from workbench._base.weak import WeakKeys
from workbench._recording.recording import Recording
from workbench._views.base.protocol import shorten
from workbench._views.base.recording_view import Job
from workbench._views.graph.schema import Mention

# A search of a recording within both takes a few hundredths of a second.
MAX_OPS_AT_ONCE, MAX_BYTES_AT_ONCE = 2_000, 8 * 2**20
MAX_OPS = 250_000  # A search holds about 700 bytes an op, and nobody has asked for this one.
MAX_BADGES = 12


class _Search(NamedTuple):
    pass_count: int
    job: Job[list[Mention]]


_searches: WeakKeys[Recording, _Search] = WeakKeys()


def refresh(recording: Recording) -> None:
    """For each output, since a tape may have run another pass. A large one waits to be asked."""
    _searches.pop(recording, None)
    if recording.state != "closed" or len(recording.nodes) > MAX_OPS:
        return
    search = _searches[recording] = _Search(recording.pass_count, Job())
    if len(recording.nodes) <= MAX_OPS_AT_ONCE and recording.nbytes <= MAX_BYTES_AT_ONCE:
        search.job.run(lambda: _badges(recording))


def count(recording: Recording) -> int | None:
    """None until it is known. The first call starts the search."""
    search = _searches.get(recording)
    if search is None or recording.state != "closed":
        return 0
    if not search.job.is_started:
        search.job.start(recording, lambda: _badges(recording))
    return None if (badges := search.job.outcome()) is None else len(badges)


def mentions(recording: Recording, outline: Outline, boxes: list[Box]) -> list[Mention] | None:
    """What a graph of these boxes says of its findings. None until they have been looked for."""
    if (search := _searches.get(recording)) and search.pass_count != recording.pass_count:
        refresh(recording)
    search = _searches.get(recording)
    if search is None or outline.growing:
        return []
    badges = search.job.result
    return badges and [x | {"boxes": _holders(x, outline, boxes)} for x in badges]


@without_user_code()
def _badges(recording: Recording) -> list[Mention]:
    """Unlike a report, they do not hold the recording."""
    placed = [x for x in report_on(recording) if x.node is not None or x._exhibit]
    return [
        Mention(
            kind=x.kind,
            headline=shorten(x._text.headline, 160),
            node=x.node,
            value=x._exhibit.value if x._exhibit and x.node is None else None,
            boxes=[],
        )
        for x in placed[:MAX_BADGES]
    ]


def _holders(badge: Mention, outline: Outline, boxes: list[Box]) -> list[str]:
    """The box of a finding's op or value, and those around it, which hide it when folded."""
    position, value = outline.locate(badge["node"], badge["value"])
    if position is not None:
        return [x.id for x in boxes if x.item and x.item.start <= position < x.item.stop]

    def holds(leaf: Box) -> bool:
        return any(x is not None and x.id == value for x in (leaf.value, leaf.gradient))

    leaves = [x for x in boxes if x.item is None and any(map(holds, [x, *x.members]))]
    found = [x.id for leaf in leaves[:1] for x in (leaf, *leaf.around())]
    # A parameter is inside the modules that use it, whether or not it has a box of its own.
    user = None if value is None else outline.first_user(value)
    if user is None or not outline.in_module[user]:
        return found
    users = [x for x in boxes if x.item and x.item.start <= user < x.item.stop]
    return found + [x.id for x in users if x.parameters and not set(found) & set(x.holds)]
