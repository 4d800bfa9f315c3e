"""Tells the gradients that were explained from those of a later pass, which take their place."""

import zlib
from collections.abc import Iterable

from workbench._recording.recording import Recording

Stamps = dict[int, int]
"""By value, a digest of its gradient."""


def stamps_of(recording: Recording, values: Iterable[int]) -> Stamps:
    return {x: zlib.crc32(repr(recording.summary(x, "gradient")).encode()) for x in set(values)}


def still_hold(recording: Recording, stamps: Stamps) -> bool:
    return stamps_of(recording, stamps) == stamps
