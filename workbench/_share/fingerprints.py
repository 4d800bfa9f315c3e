"""A few numbers that stand for a tensor, and that tell how far another is from it."""

import hashlib
import math
from collections.abc import Iterator
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

PROJECTIONS = 16
PIECE = 2**14
MAX_QUOTED = 4


class Fingerprint(TypedDict):
    """The fields are described in docs/internals/formats.md."""

    name: str
    shape: list[int]
    dtype: str
    sha256: str
    nonfinite: int
    nonfinite_sha256: str
    largest: float
    norm: float
    projections: Annotated[list[float], {"minItems": PROJECTIONS, "maxItems": PROJECTIONS}]
    elements: NotRequired[str]


def take(name: str, array: NDArray[Any], seed: int) -> Fingerprint:
    """`norm` and `projections` are in units of `largest`, so that they cannot overflow."""
    whole, places = hashlib.sha256(), hashlib.sha256()
    largest, nonfinite = 0.0, 0
    for start, piece, numbers in _pieces(array):
        whole.update(piece.tobytes())
        bad = np.flatnonzero(~np.isfinite(numbers))
        kinds = np.nan_to_num(numbers[bad], nan=0, posinf=1, neginf=2)
        places.update((3 * (bad + start) + kinds.astype(int)).astype("<i8").tobytes())
        nonfinite += len(bad)
        largest = max(largest, float(np.abs(_finite(numbers)).max()))

    squares, projections = 0.0, np.zeros(PROJECTIONS)
    for start, _, numbers in _pieces(array):
        with np.errstate(under="ignore"):
            scaled = _finite(numbers) / (largest or 1)
            squares += float(scaled @ scaled)
            projections += scaled @ _signs(start, len(scaled), seed)
    made = Fingerprint(
        name=name,
        shape=list(array.shape),
        dtype=array.dtype.name,
        sha256=whole.hexdigest(),
        nonfinite=nonfinite,
        nonfinite_sha256=places.hexdigest()[:16],
        largest=largest,
        norm=math.sqrt(squares),
        projections=projections.tolist(),
    )
    if 0 < array.size <= MAX_QUOTED:
        made["elements"] = ", ".join(map(str, array.flat))
    return made


def distance(old: Fingerprint, new: Fingerprint) -> tuple[float, float]:
    """Estimates the norm of the difference: over the norm of `old`, and for each element.

    A sum of differences under random signs has their squared norm as its expected square.
    """
    unit = max(old["largest"], new["largest"]) or 1.0
    before, after = old["largest"] / unit, new["largest"] / unit
    pairs = zip(old["projections"], new["projections"], strict=True)
    gap = math.hypot(*(x * before - y * after for x, y in pairs)) / math.sqrt(PROJECTIONS)
    size = old["norm"] * before
    relative = gap / size if size else math.inf if gap else 0.0
    return relative, gap / math.sqrt(math.prod(old["shape"]) or 1) * unit


def _pieces(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], NDArray[np.float64]]]:
    """Runs in row-major order: where each starts, its elements, and those as real numbers."""
    parts = 2 if array.dtype.kind == "c" else 1
    for start in range(0, array.size, PIECE):
        piece = array.flat[start : start + PIECE].astype(array.dtype.newbyteorder("="))
        with np.errstate(all="ignore"):
            numbers = piece.astype(np.complex128 if parts == 2 else np.float64).view(np.float64)
        yield start * parts, piece, numbers


def _finite(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(np.isfinite(numbers), numbers, 0)


def _signs(start: int, count: int, seed: int) -> NDArray[np.float64]:
    """From SplitMix64, since NumPy does not promise the same draws in every version."""
    x = (np.arange(start + 1, start + count + 1, dtype="<u8") * 0x9E3779B97F4A7C15) + seed
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    octets = (x ^ (x >> 31)).view(np.uint8).reshape(count, 8)
    return np.unpackbits(octets, axis=1, count=PROJECTIONS, bitorder="little") * 2.0 - 1
