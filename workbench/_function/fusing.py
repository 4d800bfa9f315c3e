"""Fusion for the library's own chains of elementwise ops, which need no guards."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

from workbench import _core
from workbench._core import Tensor
from workbench._function import passes
from workbench._function.tracing import record

_Chain = Callable[..., Sequence[Tensor]]


def fused(chain: _Chain, tensors: list[Tensor], *constants: Hashable) -> Sequence[Tensor]:
    """`chain(*tensors, *constants)` on the CPU, in one pass over memory and with the same bits.

    It must read nothing but its arguments, and no tape or recording may be open.
    """
    types = tuple((x.shape, x.dtype) for x in tensors)
    return _program(chain, types, constants).run(tensors, chain.__name__)


@lru_cache(maxsize=1024)
def _program(chain: _Chain, types: tuple[Any, ...], constants: tuple[Any, ...]) -> _core.Program:
    inputs = [_core.abstract_tensor(shape, dtype, None) for shape, dtype in types]
    trace, _ = record(lambda symbols: (chain(*symbols, *constants), None), inputs)
    return passes.compiled(trace, passes.chosen(None))
