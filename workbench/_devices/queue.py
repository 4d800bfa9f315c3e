"""`TensorQueue`: input that other threads prepare while this one trains."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, Self

from workbench import _core
from workbench._base import trees
from workbench._base.block import Block
from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._devices.channel import Channel, Closed
from workbench._tensor import device_scope
from workbench._tensor.namespace import asarray
from workbench._tensor.user_ops import TensorSpec


class TensorQueue(Block):
    """A bounded queue of tensors, or of lists, tuples and dicts of them, first in and first out.

    A `with` block closes it at the end, and hands any exception on to the consumers.
    """

    __module__ = "workbench"

    Closed = Closed

    def __init__(self, capacity: int) -> None:
        with blaming("TensorQueue"):
            if operator.index(capacity) < 1:
                raise ValueError(f"the capacity must be at least 1, not {capacity}")
        self._channel = Channel(operator.index(capacity))
        self._ops: dict[tuple[str, float | None], _core.Op] = {}

    @_core.finalizer
    def __del__(self) -> None:
        # The threads of `feed` hold only the channel, so they end when nobody can read from it.
        if hasattr(self, "_channel"):
            self._channel.close()

    @property
    def capacity(self) -> int:
        """The most items that the queue holds at once."""
        return self._channel.capacity

    @property
    def closed(self) -> bool:
        """Whether the queue refuses new items. It may still hold some."""
        return self._channel.is_closed

    def put(self, item: Tree, timeout: float | None = None) -> None:
        """Add an item as it is now, waiting for room. Arrays and numbers become tensors."""
        if _core.is_tracing():
            raise TypeError("put: a traced function cannot put; return the tensors instead")
        self._channel.append(_captured_item(item), timeout)

    def get(self, timeout: float | None = None) -> Tree:
        """The oldest item, waiting for one. After the last, it raises what a producer did.

        In a traced function it takes an item at every call, and all must be alike in shape.
        """
        if not _core.is_tracing():
            return self._channel.take(lambda item: item, timeout)
        first = self._channel.first(timeout)
        # One op for each kind of item, so that a function which is traced again has the same ops.
        kind = repr(trees.rebuild(first, _specs_of(first))), timeout
        if kind not in self._ops:
            self._ops[kind] = _core.define_op(_Dequeue(self, first, timeout))
        tensors = self._ops[kind]()
        return trees.rebuild(first, tensors if isinstance(tensors, tuple) else [tensors])

    def feed(self, *sources: Iterable[Tree]) -> Self:
        """Put the items of each source, from a thread of its own, and close when all have ended."""
        with blaming("feed"):
            if not sources:
                raise TypeError("needs something to iterate over")
            items = [map(_captured_item, source) for source in sources]
        self._channel.feed(items)
        return self

    def close(self, error: BaseException | None = None) -> None:
        """Refuse new items. Consumers get those that are left, and then `error` or `Closed`."""
        if not isinstance(error, BaseException | None):
            raise TypeError(f"close: error must be an exception, not {type(error).__name__}")
        self._channel.close(error)

    def __iter__(self) -> Iterator[Tree]:
        while True:
            try:
                item = self.get()
            except self.Closed as end:
                if end is self._channel.error:
                    raise
                return
            yield item

    def __len__(self) -> int:
        return len(self._channel.items)

    def __bool__(self) -> bool:
        return True  # Being empty for a moment says nothing.

    def _exited(self, error: BaseException | None) -> None:
        self.close(error)

    def __repr__(self) -> str:
        return f"TensorQueue({len(self)} of {self.capacity}{', closed' * self.closed})"


def _captured_item(item: Tree) -> Tree:
    with blaming("put"):
        tensors = _core.unobserved(lambda: [_captured(x) for x in trees.leaves(item)])
    return trees.rebuild(item, tensors)


def _captured(x: Any) -> Tensor:
    """A handle of its own, to memory that no other library can write."""
    value = _core.peek(asarray(x))
    is_exposed = not _core.is_pending(value) and _core.storage_of(value)["exposed"]
    return asarray(value, copy=True) if is_exposed else value


class _Dequeue:
    """The definition of the op that stands for `get` in a trace. Passes leave such ops alone."""

    name, formula, doc = "dequeue", "queue.get()", "The next item of a TensorQueue."
    operands = attributes = ()
    has_gradient = has_tangent = False

    def __init__(self, queue: TensorQueue, example: Tree, timeout: float | None) -> None:
        self.defaults: dict[str, Any] = {}
        self._queue, self._timeout = queue, timeout
        self._specs = _specs_of(example)
        self._nesting = trees.rebuild(example, [None] * len(self._specs))
        if not self._specs:
            raise ValueError("get: a traced function needs items that hold a tensor")

    def infer(self, types: list[Any], attributes: dict[str, Any]) -> list[TensorSpec]:
        return self._specs

    def run(self, inputs: list[Tensor], types: list[Any], attributes: dict[str, Any]) -> list[Any]:
        here = _core.current_device()
        tensors = self._queue._channel.take(self._checked, self._timeout)
        with device_scope.FOLLOWING:
            return list(_core.unobserved(lambda: [x.to_device(here) for x in tensors]))

    def _checked(self, item: Tree) -> list[Tensor]:
        with blaming("get"):
            tensors = trees.leaves_like(self._nesting, item)
        if not all(isinstance(x, Tensor) for x in tensors) or _specs_of(tensors) != self._specs:
            raise ValueError(
                f"get: the function was traced for items of {_listed(self._specs)}, but the next "
                f"is {_listed(_specs_of(item))}. It is still in the queue: for items that vary, "
                "get them outside and pass them as arguments"
            )
        return tensors


def _specs_of(item: Tree) -> list[TensorSpec]:
    return [TensorSpec(x.shape, x.dtype) for x in trees.leaves(item)]


def _listed(specs: list[TensorSpec]) -> str:
    return ", ".join(f"{dtype} {shape}" for shape, dtype in specs)
