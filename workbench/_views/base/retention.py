"""What outputs keep alive, so that a tensor that was only displayed can still be browsed.

It is bounded: the outputs that were used longest ago let go first.
"""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from workbench import _core

BUDGET_SHARE = 4  # They may hold this many times less than a recording of a model.
MAX_DEVICE_BYTES = 2**28  # A GPU's or a worker's memory is scarcer, and we do not know its size.


class Hold(NamedTuple):
    subject: object
    storages: Mapping[int, int]
    """The size of each buffer that it keeps alive, by its address."""
    is_on_host: bool


class Origin(NamedTuple):
    cell_id: str | None = None
    execution_count: int | None = None


_lock = threading.RLock()  # Letting go of an array may run any code.
_holds: OrderedDict[str, Sequence[Hold]] = OrderedDict()  # least recently used first
_origins: dict[str, Origin] = {}
_counts: Counter[int] = Counter()  # of the holds on each buffer, which counts only once
_nbytes = {True: 0, False: 0}  # on the host, and elsewhere
_sizes: dict[int, tuple[int, bool]] = {}


def keep(output_id: str, holds: Sequence[Hold], origin: Origin) -> None:
    """Holds them for an output, unless they alone would pass the bound."""
    limits = _limits()
    for is_on_host, limit in limits.items():
        sizes = {k: n for x in holds if x.is_on_host == is_on_host for k, n in x.storages.items()}
        if sum(sizes.values()) > limit:
            return
    with _lock:
        release(output_id)
        _holds[output_id], _origins[output_id] = holds, origin
        for hold in holds:
            for address, size in hold.storages.items():
                _counts[address] += 1
                if address not in _sizes:
                    _sizes[address] = size, hold.is_on_host
                    _nbytes[hold.is_on_host] += size
        trim()


def trim() -> None:
    """The bound shrinks as memory runs short."""
    with _lock:
        for is_on_host, limit in _limits().items() if _holds else ():
            for output_id, holds in list(_holds.items()) if _nbytes[is_on_host] > limit else ():
                if _nbytes[is_on_host] > limit and any(x.is_on_host == is_on_host for x in holds):
                    release(output_id)


def touch(output_id: str) -> None:
    with _lock:
        if output_id in _holds:
            _holds.move_to_end(output_id)


def release(output_id: str) -> None:
    with _lock:
        _origins.pop(output_id, None)
        for hold in _holds.pop(output_id, ()):
            for address in hold.storages:
                _counts[address] -= 1
                if not _counts[address]:
                    del _counts[address]
                    size, is_on_host = _sizes.pop(address)
                    _nbytes[is_on_host] -= size


def release_if(is_over: Callable[[Origin], bool]) -> None:
    with _lock:
        for output_id in [key for key, origin in _origins.items() if is_over(origin)]:
            release(output_id)


def release_all() -> None:
    release_if(lambda _: True)


def is_held(output_id: str) -> bool:
    return output_id in _holds


def holds_on(address: int) -> int:
    return _counts[address]


def storages() -> dict[int, int]:
    with _lock:
        return {address: size for address, (size, _) in _sizes.items()}


def _limits() -> dict[bool, int]:
    budget = _core.model_budget() // BUDGET_SHARE
    return {True: budget, False: min(budget, MAX_DEVICE_BYTES)}
