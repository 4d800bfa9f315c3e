"""Takes the home folder, and so the user's name, out of what is written for others to read."""

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

_Data = TypeVar("_Data")

# A path may follow an escaped line break, a terminal's colour code or a compiler's option.
# This is apart from the search, which is many times faster when it begins with a literal.
_START = re.compile(r"(?<![\w.~+/-])|(?<=://)|(?<=\\[nrt])|(?<=[\[\d]m)|(?<=\s-[IL])")
_END = r"(?![\w-]|\.\w)"


def redact(text: str, folder: Path | None = None) -> str:
    """Paths in the home folder begin with "~", and those in `folder` with "."."""
    pattern, short = _abbreviations(os.path.expanduser("~"), folder)  # noqa: PTH111

    def shortened(found: re.Match[str]) -> str:
        # A home such as "/root" may also be the end of another path.
        is_meant = short[found[0]] == "." or _START.match(text, found.start())
        return short[found[0]] if is_meant else found[0]

    return pattern.sub(shortened, text)


def redact_json(data: _Data, folder: Path | None = None) -> _Data:
    """A copy with every string redacted."""
    copy: _Data = json.loads(redact(json.dumps(data), folder))
    return copy


@lru_cache(maxsize=8)
def _abbreviations(home: str, folder: Path | None) -> tuple[re.Pattern[str], dict[str, str]]:
    short = dict.fromkeys(_spellings(Path(home)), "~")
    # Views cut long text, and may do so inside the user's name, which need not come last.
    for path in list(short):
        cuts = range(path.index("/", 1) + 2, len(path)) if path.count("/") > 1 else ()
        short |= {f"{path[:cut]}...": "~..." for cut in cuts}
    if folder is not None:
        short |= dict.fromkeys(_spellings(folder), ".")
    longest_first = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
    return re.compile(f"(?:{longest_first or '(?!)'}){_END}"), short


def _spellings(folder: Path) -> Iterator[str]:
    for path in folder, Path(os.path.realpath(folder)):
        if path.is_absolute() and path.name:  # In a container, the home may be "/".
            yield from (str(path), json.dumps(str(path))[1:-1], quote(os.fsencode(path)))
