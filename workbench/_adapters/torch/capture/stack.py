"""What Python's stack tells of an op: whose line called it, and what that code has in hand."""

import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from types import FrameType
from typing import Any

import torch

from workbench._base.sites import Frames, is_library_file, local_variables

MAX_FRAMES_SEARCHED = 8
MAX_ITEMS = 256

_CAPTURE = __file__.removesuffix("stack.py")
_PASSED_OVER = (
    torch.__file__.removesuffix("__init__.py"),
    _CAPTURE,
    os.__file__.removesuffix("os.py") + "contextlib.py",
)
_WORKBENCH = __file__.removesuffix("_adapters/torch/capture/stack.py")


class Author(Enum):
    PYTORCH = auto()  # Or this capture, which stands between PyTorch's frames.
    WORKBENCH = auto()
    LIBRARY = auto()
    USER = auto()


_PYTORCH = Author.PYTORCH  # Looking up a member takes as long as a step of the walk.


@lru_cache(maxsize=4096)
def author_of(file: str) -> Author:
    if file.startswith(_PASSED_OVER):
        return Author.PYTORCH
    if file.startswith(_WORKBENCH):
        return Author.WORKBENCH
    return Author.LIBRARY if is_library_file(file) else Author.USER


class Sites:
    """Gives one object for each place, since a recording tells sites apart by identity."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int, int], Frames] = {}

    def here(
        self, start: FrameType | None = None, pass_site: Frames | None = None
    ) -> Frames | None:
        """None if a view or a summary of ours is calling, which no recording should see.

        In a backward pass, the engine's own ops have `pass_site`, on whichever thread they run.
        """
        frame: FrameType | None = start or sys._getframe(2)
        while frame and (author := author_of((code := frame.f_code).co_filename)) is _PYTORCH:
            frame = None if pass_site and code.co_name == "_engine_run_backward" else frame.f_back
        if frame is None:
            return pass_site or _NOWHERE
        if author is Author.WORKBENCH:
            return None
        caller = next(_users_frames(frame), None) if author is Author.LIBRARY else None
        return self._at(frame, caller and self._at(caller, None))

    def _at(self, frame: FrameType, caller: Frames | None) -> Frames:
        key = id(frame.f_code), frame.f_lasti, id(caller)
        if (site := self._known.get(key)) is None:
            site = self._known[key] = Frames(frame.f_code, frame.f_lasti, caller)
        return site


_NOWHERE = Frames(None, 0)


def frames() -> Iterator[FrameType]:
    """From the caller's outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_running(wanted: FrameType) -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not wanted:
        frame = frame.f_back
    return frame is not None


def is_called_by_user() -> bool:
    """Directly, and not by way of PyTorch's own Python."""
    caller = next(x for x in frames() if not x.f_code.co_filename.startswith(_CAPTURE))
    return author_of(caller.f_code.co_filename) is Author.USER


def users_variables(kinds: tuple[type, ...]) -> dict[str, Any]:
    """Those that hold one of these kinds, or a list or dict of them. Outer names come first."""
    nearest = list(itertools.islice(_users_frames(sys._getframe(1)), MAX_FRAMES_SEARCHED))
    namespaces: list[Mapping[str, Any]] = [frame.f_globals for frame in nearest[:1]]
    namespaces += [local_variables(x) for x in reversed(nearest) if x.f_locals is not x.f_globals]
    found: dict[str, Any] = {}
    for name, held in itertools.chain.from_iterable([list(x.items()) for x in namespaces]):
        if issubclass(kind := type(held), kinds):
            if name[:1] != "_":
                found[name] = held
        elif kind in (list, tuple, dict) and name[:1] != "_" and name not in ("In", "Out"):
            items = held.items() if kind is dict else enumerate(held)
            for key, item in itertools.islice(items, MAX_ITEMS):
                if issubclass(type(item), kinds) and type(key) in (int, str):
                    found[f"{name}[{key!r}]"] = item
    return found


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        if author_of(frame.f_code.co_filename) is Author.USER:
            yield frame
        frame = frame.f_back
