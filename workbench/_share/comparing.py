"""How far a cell's outputs are from those that were recorded."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from workbench._share import fingerprints, text_changes
from workbench._share.fingerprints import Fingerprint
from workbench._share.manifest import CellRecord, Tolerance
from workbench._share.text_changes import Change
from workbench._share.texts import CHANNELS, Channel
from workbench._views.base.protocol import shorten


class Verdict(IntEnum):
    IDENTICAL = 0
    OTHER_TEXT = 1
    WITHIN_TOLERANCE = 2
    PARTLY_COMPARED = 3
    DIFFERENT = 4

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


@dataclass(frozen=True)
class TextRules:
    """Which changes of text do not make a cell different."""

    tolerance: Tolerance | None = None
    """For printed floats."""
    last_digit: bool = False
    """Whether the machine rounds otherwise than it did."""
    any_time: bool = False
    """Whether a time may change though it was the same in two runs."""
    any_varying: bool = False
    """Whether all that differed between two runs may change, and not only the times in it."""
    settings: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """What has changed around the notebook, such as the version of a package, and how."""

    def verdict(self, change: Change, varies: bool, channel: Channel) -> Verdict:
        if change.is_of("time") and (varies or self.any_time):
            return Verdict.OTHER_TEXT
        if (varies and self.any_varying) or self._is_of_a_setting(change):
            return Verdict.OTHER_TEXT
        if self.tolerance and change.is_within(self.tolerance, self.last_digit):
            return Verdict.WITHIN_TOLERANCE
        # Warnings and libraries' messages come and go, but a logged result counts.
        if channel == "stderr" and not change.is_of_a_result():
            return Verdict.OTHER_TEXT
        return Verdict.DIFFERENT

    def _is_of_a_setting(self, change: Change) -> bool:
        # A number as plain as "2" or "1.0" could be anything, unless its line names it.
        line = (change.lines[1] or "").lower()
        return any(
            change.texts == values and (not change.is_of("number") or name.lower() in line)
            for name, values in self.settings.items()
        )


def of_text(
    old: CellRecord, new: CellRecord, rules: TextRules, strict: bool
) -> Iterator[Difference]:
    """Either record may have the texts of a second run."""
    is_reversed = "second_texts" in new
    base, other = (new, old) if is_reversed else (old, new)
    for channel in (x for x in CHANNELS if x in old["texts"]):
        text, other_text = (x["texts"].get(channel, "") for x in (base, other))
        fails = strict and channel != "stderr"
        second = base.get("second_texts", {}).get(channel, text)
        varying = {change.place for change in text_changes.varying(text, second)}
        found: dict[Verdict, list[tuple[str | None, ...]]] = {}
        for change in text_changes.between(text, other_text):
            if is_reversed:
                change = change._replace(lines=change.lines[::-1], words=change.words[::-1])
            verdict = rules.verdict(change, change.place in varying, channel)
            found.setdefault(Verdict.DIFFERENT if fails else verdict, []).append(change.lines)
        for verdict, lines in found.items():
            yield Difference(verdict, _described(list(dict.fromkeys(lines))))
        if not found and text != other_text:
            verdict = Verdict.DIFFERENT if fails else Verdict.OTHER_TEXT
            yield Difference(verdict, "its text has other spacing or colours")


def _described(lines: Sequence[tuple[str | None, ...]]) -> str:
    first, last = (
        f"it printed {_quoted(was)}, and now prints {_quoted(now)}"
        for was, now in (lines[0], lines[-1])
    )
    return f"{first}; in the last of {len(lines)} changed lines {last}" if lines[1:] else first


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
