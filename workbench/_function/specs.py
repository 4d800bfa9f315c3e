"""Signatures: `TensorSpec`s in place of arguments, whose sizes or rank may be left unknown."""

from collections.abc import Sequence
from typing import Any, NoReturn

from workbench import _core
from workbench._base import trees
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._tensor.namespace import asarray
from workbench._tensor.user_ops import TensorSpec


class UnknownSize:
    """What `shape` holds for a size that was left open.

    A `None` would let `x.shape[0] == 1` take one branch for every size. This refuses, and the
    function is then traced once for each shape.
    """

    def _refuse(self, *others: object) -> NoReturn:
        raise ValueError("the function uses a size that was left unknown")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __bool__ = __index__ = __float__ = __neg__ = __len__ = __iter__ = __getitem__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __mod__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = _refuse

    def __repr__(self) -> str:
        return "None"


def abstracted(tree: Tree) -> Tree:
    """With a tensor that has no elements in place of each spec."""
    trees.leaves(tree)  # It refuses what nests too deep to walk.
    return _abstracted(tree)


def _abstracted(tree: Tree) -> Tree:
    if isinstance(tree, TensorSpec):
        return _abstract(tree)
    if isinstance(tree, dict):
        return {key: _abstracted(item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))(map(_abstracted, tree))
    return tree


class Signature:
    """The specs of a function's first positional arguments, each nested as its argument is."""

    def __init__(self, specs: Sequence[Tree]) -> None:
        if isinstance(specs, TensorSpec) or not isinstance(specs, list | tuple):
            raise TypeError("the signature is a list with a TensorSpec or None for each argument")
        self._nest = tuple(abstracted(specs))
        self._leaves = trees.leaves(self._nest)
        for leaf in self._leaves:
            if leaf is not None and not _core.is_symbolic(leaf):
                raise TypeError(f"a signature holds TensorSpec and None, not {type(leaf).__name__}")

    def __len__(self) -> int:
        return len(self._nest)

    def checked(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments, with Python and NumPy data made into the tensors that are asked for."""
        return self._mapped(args, _conformed)

    def loosened(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Checked arguments, with no more known of each than its spec says."""
        return self._mapped(args, lambda spec, x: _abstract(spec_of(spec), x.device))

    def _mapped(self, args: tuple[Any, ...], change: Any) -> tuple[Any, ...]:
        try:
            given = trees.leaves_like(self._nest, args[: len(self)])
        except ValueError as error:
            raise TypeError(f"the arguments do not fit the signature: {error}") from None
        pairs = zip(self._leaves, given, strict=True)
        changed = [x if spec is None else change(spec, x) for spec, x in pairs]
        return (*trees.rebuild(self._nest, changed), *args[len(self) :])


def spec_of(x: Tensor) -> TensorSpec:
    if isinstance(x.shape, UnknownSize):
        return TensorSpec(None, x.dtype)
    return TensorSpec(tuple(size if type(size) is int else None for size in x.shape), x.dtype)


def _abstract(spec: TensorSpec, device: _core.Device | None = None) -> Tensor:
    shape = spec.shape
    if shape is not None and not (
        isinstance(shape, list | tuple) and all(isinstance(size, int | None) for size in shape)
    ):
        raise TypeError(f"the shape of a TensorSpec is None or integers and Nones, not {shape!r}")
    return _core.abstract_tensor(shape, spec.dtype, device)


def _conformed(abstract: Tensor, given: Any) -> Tensor:
    shape, dtype = spec_of(abstract)
    x = _core.read(given) if isinstance(given, Tensor) else asarray(given, dtype)
    fits = shape is None or (
        len(shape) == x.ndim
        and all(size in (None, found) for size, found in zip(shape, x.shape, strict=True))
    )
    if x.dtype is not dtype or not fits:
        raise TypeError(
            f"the signature asks for {dtype} {'of any shape' if shape is None else shape}, but the "
            f"argument is {x.dtype} {x.shape}"
        )
    return given if type(given) is Tensor else x
