"""Batches and their reports travel pickled, since Dask would walk them in search of futures.

Large arrays go beside the pickle. Copying them into it would double their memory, and would hold
the GIL, and with it the heartbeats, for as long as it took.
"""

import pickle
from typing import Any

import numpy as np

MAX_BYTES_COPIED = 1 << 20

Frames = list[Any]
"""The pickle, and then the bytes of each large array."""


def pack(contents: object) -> Frames:
    beside = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if (raw := buffer.raw()).nbytes <= MAX_BYTES_COPIED:
            return True
        beside.append(np.frombuffer(raw, np.uint8))
        return False

    return [pickle.dumps(contents, protocol=5, buffer_callback=is_copied), *beside]


def unpack(frames: Frames) -> Any:
    return pickle.loads(frames[0], buffers=frames[1:])
