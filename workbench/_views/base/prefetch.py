"""How a view says which replies a stand-alone page should hold. See docs/internals/pages.md."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self, TypeVar

from workbench._views.base import registry
from workbench._views.base.protocol import Json
from workbench._views.page.archive import Archive, ArchiveWriter, BudgetSpentError

# Small replies take far longer to make than to fill a budget, so their number is bounded too.
MAX_ITEMS = 1000
# A reply that is larger than the room that is left by this factor is not even tried.
BEST_COMPRESSION = 4
MAX_REPLY_BYTES = 2**27  # A browser holds it all at once.

Item = TypeVar("Item")


@dataclass(frozen=True)
class Prefetcher:
    """Sends requests to a view's handlers, as the browser would, and saves the replies."""

    _output_id: str
    _writer: ArchiveWriter
    _deferred: dict[str, tuple[int, Json]] = field(default_factory=dict)
    _wrap: Callable[[Json], Json] = lambda request: request

    def fetch(self, method: str, /, **args: Any) -> Any:
        """Saves the reply and gives its result, or None if the request failed."""
        return self._send(self._wrap({"method": method, "args": args}), save=True)

    def peek(self, method: str, /, **args: Any) -> Any:
        """As `fetch`, but saves nothing."""
        return self._send(self._wrap({"method": method, "args": args}), save=False)

    def defer(self, method: str, nbytes: int) -> None:
        """Fetches a large reply in the room that all others leave, the smallest first."""
        request = self._wrap({"method": method, "args": {}})
        self._deferred[json.dumps(request)] = nbytes, request

    def with_args(self, **args: Any) -> Self:
        """A prefetcher that adds these to every request."""
        return replace(self, _wrap=lambda x: self._wrap(x | {"args": x["args"] | args}))

    def embedded(self, method: str, /, **args: Any) -> Self:
        """The prefetcher of an inner view, whose requests the handler of `method` forwards."""
        return replace(self, _wrap=lambda x: self._wrap({"method": method, "args": args | x}))

    def take(self, items: Iterable[Item], limit: int = MAX_ITEMS) -> list[Item]:
        """The first few. If there are more, the page says that some detail was left out."""
        taken = list(islice(items, limit + 1))
        if len(taken) > limit:
            self.note_omission()
        return taken[:limit]

    def note_omission(self) -> None:
        self._writer.note_omission()

    def _send(self, request: Json, save: bool) -> Any:
        response, buffers = registry.respond({"view": self._output_id, **request})
        if "error" in response:
            self.note_omission()
        elif save:
            self._writer.add(request, response["result"], buffers)
        return response.get("result")

    def _fetch_deferred(self) -> None:
        for nbytes, request in sorted(self._deferred.values(), key=lambda each: each[0]):
            if nbytes > min(self._writer.room * BEST_COMPRESSION, MAX_REPLY_BYTES):
                self._writer.note_omission("other" if nbytes > MAX_REPLY_BYTES else "budget")
                return
            self._send(request, save=True)


Prefetch = TypeVar("Prefetch", bound=Callable[[Prefetcher, Any], None])
_by_kind: dict[str, Callable[[Prefetcher, Any], None]] = {}


def prefetches(*kinds: str) -> Callable[[Prefetch], Prefetch]:
    """Declares what to fetch for snapshots of these kinds: the likeliest requests first."""

    def declare(prefetch: Prefetch) -> Prefetch:
        _by_kind.update(dict.fromkeys(kinds, prefetch))
        return prefetch

    return declare


def archive_for(snapshot: Json, budget: int) -> Archive:
    """The kernel must still hold what the snapshot shows."""
    writer = ArchiveWriter(budget)
    if snapshot.get("id") and (prefetch := _by_kind.get(snapshot["kind"])):
        prefetcher = Prefetcher(snapshot["id"], writer)
        with suppress(BudgetSpentError):
            # Through JSON, since that is how an export gets it: named tuples are lists there.
            prefetch(prefetcher, json.loads(json.dumps(snapshot)))
        with suppress(BudgetSpentError):
            prefetcher._fetch_deferred()
    return writer.archive
