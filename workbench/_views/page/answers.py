"""A kernel's answers, collected ahead of time and within a budget."""

import base64
import hashlib
import heapq
import json
import zlib
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from workbench._base.redaction import redact
from workbench._views.base import registry
from workbench._views.base.protocol import Json, encoded_size

DEFAULT_BUDGET = 20_000_000
# Elements that are larger than the room that is left by this factor are not even tried.
BEST_COMPRESSION = 4
MAX_ELEMENT_BYTES = 2**27  # A browser holds them all at once.

Omission = Literal["", "budget", "other"]


class Answers(TypedDict):
    """Those of one output, the most useful first. labextension/src/page/archive.ts reads them."""

    entries: list[Json]
    """Each has a `request`, and the keys of its `blobs`: the result, and then any buffers."""
    blobs: dict[str, str]
    omitted: Omission
    """Why some are lacking, if any are."""


class FullError(Exception):
    """The budget is spent."""


class Collector:
    def __init__(self, output_id: str, budget: int) -> None:
        self.answers = Answers(entries=[], blobs={}, omitted="")
        self._id, self._room = output_id, budget
        self._tensors: dict[str, tuple[int, Json]] = {}

    def ask(self, request: Json, keep: bool = True) -> Any:
        """The result, or None if the kernel has none."""
        response, buffers = registry.respond({"view": self._id, **request})
        if "error" in response:
            self.note_omission()
            return None
        if keep:
            contents = [redact(json.dumps(response["result"], allow_nan=False)).encode(), *buffers]
            keys = [hashlib.sha256(content).hexdigest()[:16] for content in contents]
            new = {
                key: base64.b64encode(zlib.compress(content)).decode()
                for key, content in zip(keys, contents, strict=True)
                if key not in self.answers["blobs"]
            }
            entry = {"request": request, "blobs": keys}
            if (cost := _cost(entry, new)) > self._room:
                self.note_omission("budget")
                raise FullError
            self._room -= cost
            self.answers["entries"].append(entry)
            self.answers["blobs"] |= new
        return response["result"]

    def note_omission(self, cause: Omission = "other") -> None:
        if self.answers["omitted"] != "budget":  # which the user can do something about
            self.answers["omitted"] = cause

    def want_elements(self, request: Json, nbytes: int) -> None:
        """They are large, so they wait for the room that all else leaves."""
        self._tensors[json.dumps(request)] = nbytes, request

    def fetch_elements(self) -> None:
        for nbytes, request in sorted(self._tensors.values(), key=lambda wanted: wanted[0]):
            if nbytes > min(self._room * BEST_COMPRESSION, MAX_ELEMENT_BYTES):
                self.note_omission("other" if nbytes > MAX_ELEMENT_BYTES else "budget")
                return
            self.ask(request)


def shared_out(outputs: Sequence[Answers], budget: int) -> tuple[list[Answers], dict[str, str]]:
    """What fits of each, and the blobs of all. The output that has had least goes next."""
    kept = [Answers(entries=[], blobs={}, omitted=each["omitted"]) for each in outputs]
    blobs: dict[str, str] = {}
    turns = [(0, output, 0) for output, each in enumerate(outputs) if each["entries"]]
    while turns:
        spent, output, position = heapq.heappop(turns)
        entries, own = outputs[output]["entries"], outputs[output]["blobs"]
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


def _cost(entry: Json, blobs: dict[str, str]) -> int:
    """The bytes that they add to a page, with their punctuation."""
    return encoded_size([entry]) + sum(len(key) + len(blob) + 8 for key, blob in blobs.items())
