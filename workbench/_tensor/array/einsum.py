"""`einsum`, as a chain of batched matrix products."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from workbench._base.typing import TensorLike
from workbench._core import Tensor, float32
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.dtypes import result_type
from workbench._tensor.array.manipulation import diagonal, moveaxis
from workbench._tensor.scopes import composed

_MAX_OPERANDS = 64  # Choosing their order takes time as the fourth power of this.
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")

# A letter, or for an axis under an ellipsis its place counted from the ellipsis's end.
_Label = str | int


class _Term(NamedTuple):
    tensor: Tensor
    labels: list[_Label]

    def arranged(self, *groups: Sequence[_Label]) -> Tensor:
        """With one axis for each group of labels, in that order."""
        order = [self.labels.index(label) for group in groups for label in group]
        sizes = dict(zip(self.labels, self.tensor.shape, strict=True))
        shape = [math.prod(sizes[label] for label in group) for group in groups]
        return self.tensor.permute_dims(order).reshape(shape)

    def keeping(self, wanted: Collection[_Label]) -> "_Term":
        """Summed over the other labels."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        tensor = self.tensor.sum(axes, dtype=self.tensor.dtype) if axes else self.tensor
        return _Term(tensor, [label for label in self.labels if label in wanted])


@composed
def einsum(subscripts: str, *operands: TensorLike, optimize: object = True) -> Tensor:
    """Sums of products in Einstein's notation, as in `einsum("bij,bjk->bik", a, b)`.

    With three operands or more, the pair with the smallest result is always multiplied first.
    """
    if len(operands) > _MAX_OPERANDS:
        raise ValueError(f"it takes at most {_MAX_OPERANDS} operands, not {len(operands):,}")
    tensors = [asarray(x) for x in operands]
    inputs, output = _parse(subscripts, [x.ndim for x in tensors])
    sizes = _sizes(inputs, tensors)
    dtype = result_type(*tensors)
    # A partial result may overflow 16 bits where the whole does not.
    working = result_type(dtype, float32) if dtype._kind == "f" else dtype
    terms = [
        _simplified(x.astype(working, copy=False), labels, sizes)
        for x, labels in zip(tensors, inputs, strict=True)
    ]

    def needed(pair: Collection[int]) -> set[_Label]:
        others = (term.labels for i, term in enumerate(terms) if i not in pair)
        return set(output).union(*others) & {label for i in pair for label in terms[i].labels}

    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        i, j = min(pairs, key=lambda pair: math.prod(sizes[label] for label in needed(pair)))
        terms[i] = _contracted(terms[i], terms[j], needed((i, j)), sizes)
        del terms[j]
    result = terms[0].keeping(output).arranged(*([label] for label in output))
    return result.astype(dtype, copy=False)


def _parse(subscripts: str, ranks: list[int]) -> tuple[list[list[_Label]], list[_Label]]:
    if not isinstance(subscripts, str):
        raise TypeError(f"the subscripts must be text, not {type(subscripts).__name__}")
    left, arrow, right = "".join(subscripts.split()).partition("->")
    texts = left.split(",")
    if len(texts) != len(ranks):
        raise ValueError(f"{subscripts!r} is for {len(texts)} operands, but there are {len(ranks)}")
    inputs = []
    for text, rank in zip(texts, ranks, strict=True):
        inputs.append(_labels(text, rank - len(text.replace("...", ""))))
        if len(inputs[-1]) != rank:
            raise ValueError(f"{text!r} does not fit an operand with {rank} axes")

    uses = Counter(label for labels in inputs for label in labels)
    spread = sum(isinstance(label, int) for label in uses)
    if not arrow:
        right = "..." + "".join(sorted(x for x in uses if isinstance(x, str) and uses[x] == 1))
    output = _labels(right, spread)
    for label in output:
        if label not in uses or output.count(label) > 1:
            raise ValueError(f"{label!r} must stand once in the output, and in some operand")
    return inputs, output


def _labels(text: str, spread: int) -> list[_Label]:
    if (match := _TERM.fullmatch(text)) is None:
        raise ValueError(f"{text!r} may hold only letters and one '...'")
    before, ellipsis, after = match.groups()
    return [*before, *(range(-spread, 0) if ellipsis else ()), *after]


def _sizes(inputs: list[list[_Label]], tensors: list[Tensor]) -> dict[_Label, int]:
    sizes: dict[_Label, int] = {}
    for labels, x in zip(inputs, tensors, strict=True):
        own: dict[_Label, int] = {}
        for label, size in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (size != known and 1 not in (size, known)):
                name = repr(label) if isinstance(label, str) else "an axis of '...'"
                raise ValueError(f"{name} has the sizes {known} and {size}")
            sizes[label] = known if size == 1 else size
    return sizes


def _simplified(x: Tensor, labels: list[_Label], sizes: dict[_Label, int]) -> _Term:
    """Takes the diagonal of a repeated label, and drops the axes that only broadcast."""
    while repeated := [label for label in labels if labels.count(label) > 1]:
        axes = [axis for axis, label in enumerate(labels) if label == repeated[0]][:2]
        x = diagonal(moveaxis(x, axes, (-2, -1)))
        labels = [*(label for axis, label in enumerate(labels) if axis not in axes), repeated[0]]
    full = [label for label, size in zip(labels, x.shape, strict=True) if size == sizes[label]]
    return _Term(x, labels).keeping(full)


def _contracted(a: _Term, b: _Term, wanted: set[_Label], sizes: dict[_Label, int]) -> _Term:
    a, b = a.keeping(wanted.union(b.labels)), b.keeping(wanted.union(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in wanted]
    summed = [label for label in a.labels if label not in wanted]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    left, right = a.arranged(batch, rows, summed), b.arranged(batch, summed, columns)
    labels = batch + rows + columns
    product = left @ right if summed else left * right
    return _Term(product.reshape([sizes[label] for label in labels]), labels)
