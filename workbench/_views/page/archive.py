"""A kernel's replies as a page stores them: compressed, each blob once, and within a budget."""

import base64
import hashlib
import heapq
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from workbench._base.redaction import redact

DEFAULT_BUDGET = 20_000_000

Omission = Literal["", "budget", "other"]


class Entry(TypedDict):
    request: Mapping[str, object]
    blobs: list[str]
    """The keys of the result, and then of any buffers."""


class Archive(TypedDict):
    """The replies to one output, the most useful first."""

    entries: list[Entry]
    blobs: dict[str, str]
    omitted: Omission
    """Why some are missing, if any are."""


class BudgetSpentError(Exception):
    pass


class ArchiveWriter:
    def __init__(self, budget: int) -> None:
        self.archive = Archive(entries=[], blobs={}, omitted="")
        self.room = budget

    def add(self, request: Mapping[str, object], result: object, buffers: Sequence[bytes]) -> None:
        contents = [redact(json.dumps(result, allow_nan=False)).encode(), *buffers]
        keys = [hashlib.sha256(content).hexdigest()[:16] for content in contents]
        new = {
            key: base64.b64encode(zlib.compress(content)).decode()
            for key, content in zip(keys, contents, strict=True)
            if key not in self.archive["blobs"]
        }
        entry = Entry(request=request, blobs=keys)
        if (cost := _cost(entry, new)) > self.room:
            self.note_omission("budget")
            raise BudgetSpentError
        self.room -= cost
        self.archive["entries"].append(entry)
        self.archive["blobs"] |= new

    def note_omission(self, cause: Omission = "other") -> None:
        if self.archive["omitted"] != "budget":  # The user can do something about that one.
            self.archive["omitted"] = cause


def share_budget(archives: Sequence[Archive], budget: int) -> tuple[list[Archive], dict[str, str]]:
    """What fits of each, and the blobs of all. The output that has had least goes next."""
    kept = [Archive(entries=[], blobs={}, omitted=each["omitted"]) for each in archives]
    blobs: dict[str, str] = {}
    turns = [(0, output, 0) for output, each in enumerate(archives) if each["entries"]]
    while turns:
        spent, output, position = heapq.heappop(turns)
        entries, own = archives[output]["entries"], archives[output]["blobs"]
        new = {key: own[key] for key in entries[position]["blobs"] if key not in blobs}
        if (cost := _cost(entries[position], new)) > budget:
            kept[output]["omitted"] = "budget"
            continue
        budget -= cost
        blobs |= new
        kept[output]["entries"].append(entries[position])
        if position + 1 < len(entries):
            heapq.heappush(turns, (spent + cost, output, position + 1))
    return kept, blobs


def _cost(entry: Entry, blobs: dict[str, str]) -> int:
    """The bytes that they add to a page, with their punctuation."""
    return len(json.dumps([entry])) + sum(len(key) + len(blob) + 8 for key, blob in blobs.items())
