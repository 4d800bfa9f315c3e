"""The memory that a tensor takes, in the same terms for every framework."""

from collections.abc import Sequence
from typing import NamedTuple


class Footprint(NamedTuple):
    shape: Sequence[int | None]
    dtype: str
    device: str
    nbytes: int
    """Of its elements as they are stored, so a sparse tensor's include its indices."""
    storages: dict[int, int]
    """The size of each buffer that it keeps alive, by a number that no other buffer has."""
    library: str | None = None
    """Whose it is, if it is not ours."""
    kind: str | None = None
    """Such as "sparse COO", if it is not plain and dense."""
