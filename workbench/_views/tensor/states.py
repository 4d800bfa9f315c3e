"""A tensor that has no elements to show: one whose op is still queued, or has failed."""

import time

from workbench import Tensor, _core
from workbench._views.base.protocol import Json, shorten

GRACE_SECONDS = 0.5
MESSAGE_LENGTH = 600

_NO_FIGURES = {
    **dict.fromkeys(("min", "max", "mean", "std", "first_nonfinite")),
    **dict.fromkeys(("nans", "infs", "zeros"), 0),
}


def give_a_moment(tensor: Tensor) -> None:
    """Most queued ops end sooner than a reader would notice, and then the output saves whole."""
    deadline = time.monotonic() + GRACE_SECONDS
    while _core.is_pending(tensor) and time.monotonic() < deadline:
        time.sleep(0.002)


def state_of(tensor: Tensor) -> Json | None:
    """None if it has elements. It never waits."""
    if _core.is_pending(tensor):
        return {"kind": "pending"}
    if failure := _core.failure_of(tensor):
        return {"kind": "failed", "message": shorten(failure.partition("\n")[0], MESSAGE_LENGTH)}
    return None


def in_place_of_elements(state: Json) -> Json:
    """The fields of a snapshot that would describe them."""
    return {
        "summary": _NO_FIGURES,
        "scale": {"origin": 0, "reach": 1},
        "tile": None,
        "state": state,
    }
