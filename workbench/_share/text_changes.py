"""Where two texts differ, word by word, and whether a time or rounding is all that changed."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from workbench._share.manifest import TOLERANCES, Tolerance

# Text does not say what a number was computed in, and this is the default.
PRINTED_DTYPE = "float32"

_FIGURE = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_UNIT = r"(?:[nuµμm]?s|secs?|seconds?|milliseconds?|min|minutes?|h|hours?)\b"
# In "mean 0.97 min 0.12", what looks like a unit names the next number.
_DURATION = rf"{_FIGURE} ?{_UNIT}(?: {_FIGURE} ?{_UNIT})*(?! ?[=:]| +[-+]?\d)"
_CLOCK = r"(?:\d+:[0-5]\d|[0-5]\d):[0-5]\d(?:[.,]\d+)?"
_TIME = "|".join(
    [
        rf"\d{{4}}-\d\d-\d\d(?:[T ]{_CLOCK}Z?)?",
        rf"[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} +\d+ {_CLOCK}(?: [A-Z]+)? \d{{4}}",
        _CLOCK,
        _DURATION,
        rf"(?i:took|elapsed|time)[ :=]+(?:{_CLOCK}|{_DURATION}|{_FIGURE}\b(?![-.]\d))",
        rf"{_FIGURE} ?[A-Za-z]+/s\b",
    ]
)
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d{1,4})?(?![\w-]|\.\w)"
# With dots and hyphens in it, a version or a UUID is one word.
_WORD = re.compile(rf"(?P<time>{_TIME})|(?P<number>{_NUMBER})|\w+(?:[.-]\w+)*|\S")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Word(NamedTuple):
    text: str
    kind: str | None
    """Either "time", "number" or None."""


class Change(NamedTuple):
    lines: tuple[str | None, str | None]
    """That of each text, or None where it has none."""
    words: tuple[Word | None, Word | None]
    place: Hashable
    """Equal for two changes of the same part of the first text."""

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(word.text if word else "" for word in self.words)

    def is_of(self, kind: str) -> bool:
        return all(word and word.kind == kind for word in self.words)

    def is_of_a_result(self) -> bool:
        """Whether it is of a number, in a line whose words are the same and are no warning."""
        first, second = (line or "" for line in self.lines)
        is_warning = re.search(r":\d+: \w*Warning: ", first)
        return self.is_of("number") and _outline(first) == _outline(second) and not is_warning

    def is_within(self, tolerance: Tolerance, last_digit: bool = False) -> bool:
        """With `last_digit`, a number of three digits or more may be rounded the other way."""
        if not self.is_of("number"):
            return False
        was, now = self.texts
        if was.lstrip("+-").isdigit() and now.lstrip("+-").isdigit():
            return False
        _, digits, exponent = Decimal(was).as_tuple()
        unit = float(f"1.5e{exponent}") if last_digit and len(digits) >= 3 else 0
        relative, absolute = tolerance["relative"], max(tolerance["absolute"], unit)
        return math.isclose(float(was), float(now), rel_tol=relative, abs_tol=absolute)


def between(first: str, second: str) -> Iterator[Change]:
    """Spacing does not count, since it follows the width of a number."""
    if first == second:
        return
    old, new = ([x for x in text.splitlines() if x.strip()] for text in (first, second))
    # Lines are paired by their words, so that a line that comes or goes shifts no other.
    for i, j in _paired(list(map(_outline, old)), list(map(_outline, new))):
        if i is not None and j is not None:
            yield from _in_line(i, old[i], new[j])
        else:
            lines = None if i is None else old[i], None if j is None else new[j]
            yield Change(lines, (None, None), _outline(lines[0] or lines[1] or ""))


def _words(line: str) -> list[Word]:
    return [Word(x[0], x.lastgroup) for x in _WORD.finditer(_COLOUR.sub("", line))]


def _outline(line: str) -> str:
    return " ".join(word.kind or word.text for word in _words(line))


def _paired(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None]]:
    if len(old) == len(new):
        yield from enumerate(range(len(new)))
        return
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        yield from zip_longest(range(start, stop), range(new_start, new_stop))


def _in_line(number: int, first: str, second: str) -> Iterator[Change]:
    old, new = _words(first), _words(second)
    for i, j in _paired(*([x.kind or x.text for x in words] for words in (old, new))):
        was, now = None if i is None else old[i], None if j is None else new[j]
        if was != now:
            yield Change((first, second), (was, now), (number, i))


def varying(first: str, second: str) -> list[Change]:
    """What differs between two runs of the same code, by more than rounding."""
    return [change for change in between(first, second) if not _is_rounding(change)]


def _is_rounding(change: Change) -> bool:
    """A clock's reading is large, so that it too changes by a small share of itself."""
    relative = Tolerance(relative=TOLERANCES[PRINTED_DTYPE]["relative"], absolute=0)
    return change.is_within(relative) and change.is_within(Tolerance(relative=0, absolute=0.01))
