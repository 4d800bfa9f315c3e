"""A tensor that has no elements to show: one whose op is still queued, or has failed."""

import time

from workbench import _core
from workbench._core import Tensor
from workbench._views.base.protocol import shorten
from workbench._views.tensor.schema import State

GRACE_SECONDS = 0.5
MESSAGE_LENGTH = 600


def give_a_moment(tensor: Tensor) -> None:
    """Most queued ops end sooner than a reader would notice, and then the output saves whole."""
    deadline = time.monotonic() + GRACE_SECONDS
    while _core.is_pending(tensor) and time.monotonic() < deadline:
        time.sleep(0.002)


def state_of(tensor: Tensor) -> State | None:
    """None if it has elements. It never waits."""
    if _core.is_pending(tensor):
        return {"kind": "pending"}
    if failure := _core.failure_of(tensor):
        return {"kind": "failed", "message": shorten(failure.partition("\n")[0], MESSAGE_LENGTH)}
    return None
