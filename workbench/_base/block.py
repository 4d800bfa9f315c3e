"""The base of every `with` block that the stop button must not leave open."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from workbench import _core


class Block:
    """Its `__enter__` and `__exit__` are native, since Python's can be interrupted at any call.

    A subclass gives whichever of the four hooks it needs.
    """

    _open: Callable[[], object] | None = None
    _close: Callable[[], object] | None = None
    """These two must be native too. Once the first has returned, the second is sure to run."""

    _entered: Any = None
    """A method that gives what `as` binds. If it raises, the block is closed again."""

    _exited: Any = None
    """A method that takes the block's exception or None, and may return True to suppress it. It is
    started again if it is interrupted, and is also called if `_entered` is."""

    if TYPE_CHECKING:

        def __enter__(self) -> Self: ...
        def __exit__(self, *exception: object) -> None: ...

    else:
        __enter__, __exit__ = _core.enter_block, _core.exit_block
