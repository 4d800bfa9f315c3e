"""How far a cell's outputs are from those that were recorded."""

import math
from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

from workbench.share import fingerprints
from workbench.share.fingerprints import Fingerprint
from workbench.share.manifest import CellRecord, Tolerance
from workbench.views.protocol import shorten


class Verdict(IntEnum):
    IDENTICAL = 0
    OTHER_TEXT = 1
    WITHIN_TOLERANCE = 2
    DIFFERENT = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Difference(NamedTuple):
    verdict: Verdict
    detail: str
    size: float = math.inf
    """As a share of a tensor's norm."""


def of_tensors(
    old: CellRecord, new: CellRecord, tolerances: Mapping[str, Tolerance]
) -> Iterator[Difference]:
    before, after = old["tensors"], new["tensors"]
    if len(before) != len(after):
        detail = f"the number of tensors that it shows was {len(before)}, and is {len(after)}"
        yield Difference(Verdict.DIFFERENT, detail)
    for position, (was, now) in enumerate(zip(before, after, strict=False), 1):
        if found := _of_tensor(was, now, tolerances.get(was["dtype"])):
            which = f" (tensor {position} of {len(after)})" if len(after) > 1 else ""
            yield found._replace(detail=f"{now['name']}{which} {found.detail}")


def of_text(old: CellRecord, new: CellRecord) -> str | None:
    """The first and the last line that have changed: a time often stands beside a result."""
    lines = zip_longest(old["text"].splitlines(), new["text"].splitlines())
    changes = [
        f"it printed {_quoted(was)}, and now prints {_quoted(now)}"
        for was, now in lines
        if was != now
    ]
    if len(changes) > 1:
        return f"{changes[0]}; in the last of {len(changes)} changed lines {changes[-1]}"
    return changes[0] if changes else None


def _quoted(line: str | None) -> str:
    return "no more" if line is None else repr(shorten(line, 100))


def _of_tensor(was: Fingerprint, now: Fingerprint, allowed: Tolerance | None) -> Difference | None:
    if _type(was) != _type(now):
        return Difference(Verdict.DIFFERENT, f"was {_type(was)}, and is {_type(now)}")
    if was["sha256"] == now["sha256"]:
        return None
    if was["nonfinite_sha256"] != now["nonfinite_sha256"]:
        counts = f"there were {was['nonfinite']}, and are {now['nonfinite']}"
        return Difference(Verdict.DIFFERENT, f"has other NaNs or infinities: {counts}")

    relative, absolute = fingerprints.distance(was, now)
    size = f"{absolute:.2g} an element"
    if math.isfinite(relative):
        size = f"{relative:.2g} of its norm, or {size}"
    limit = f"tolerance {allowed['relative']:g}" if allowed else f"{was['dtype']} has no tolerance"
    detail = f"differs by about {size} ({limit})"
    if "elements" in was and "elements" in now:
        detail += f": it was {was['elements']}, and is {now['elements']}"
    is_close = allowed and (relative <= allowed["relative"] or absolute < allowed["absolute"])
    return Difference(Verdict.WITHIN_TOLERANCE if is_close else Verdict.DIFFERENT, detail, relative)


def _type(tensor: Fingerprint) -> str:
    return f"{tensor['dtype']} of shape {tuple(tensor['shape'])}"
