"""Single kernels on large operands: at a round size, at an odd one, transposed and broadcast."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.libraries import Library
from benchmarks.workload import Work, Workload, numbers

Shape = tuple[int, ...]
Body = Callable[..., Any]

PEERS, TARGET, TARGET_OF_MEAN = ("numpy", "torch", "jax"), 1.3, 1.0


def _row(name: str, body: Body, *shapes: Shape, passes: int = 0, fused: bool = False) -> Workload:
    """It must read or write the first operand's size `passes` times. With 0 it is a product."""

    def prepare(library: Library) -> Work:
        operands = list(map(library.tensor, numbers(*shapes)))
        run = (library.compiled if fused else library.kernel)(lambda *xs: body(library, *xs))
        return lambda: run(*operands)

    size = math.prod(shapes[0])
    moving = "reading" if passes == 1 else "copying"
    bound = (moving, 4 * size * passes) if passes else ("arithmetic", 2 * size * shapes[1][1])
    return Workload(f"{name}, {'x'.join(map(str, shapes[0]))}", prepare, PEERS, TARGET, bound)


def _gelu(library: Library, x: Any) -> Any:
    return 0.5 * x * (1 + library.xp.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def _plain(rows: int, columns: int) -> Iterator[Workload]:
    shape, square, line = (rows, columns), (columns, columns), (columns,)
    yield _row("add", lambda _, a, b: a + b, shape, shape, passes=3)
    yield _row("exp", lambda library, a: library.xp.exp(a), shape, passes=2)
    yield _row("tanh", lambda library, a: library.xp.tanh(a), shape, passes=2)
    yield _row("sum along axis 0", lambda _, a: a.sum(0), shape, passes=1)
    yield _row("sum along axis 1", lambda _, a: a.sum(1), shape, passes=1)
    yield _row("softmax", lambda library, a: library.softmax(a), shape, passes=2)
    yield _row(
        "layer norm", lambda library, *xs: library.layer_norm(*xs), shape, line, line, passes=2
    )
    yield _row("transposed copy", lambda library, a: library.row_major(a.T), shape, passes=2)
    yield _row("product", lambda _, a, b: a @ b, square, square)
    yield _row("fused GELU in nine ops", _gelu, shape, passes=2, fused=True)


def _strided(rows: int, columns: int) -> Iterator[Workload]:
    shape, square = (rows, columns), (columns, columns)
    yield _row("add of a row", lambda _, a, b: a + b, shape, (columns,), passes=2)
    yield _row("add of a column", lambda _, a, b: a + b, shape, (rows, 1), passes=2)
    yield _row("add, one transposed", lambda _, a, b: a + b.T, shape, shape[::-1], passes=3)
    yield _row("exp, transposed", lambda library, a: library.xp.exp(a.T), shape, passes=2)
    yield _row("sum along axis 1, transposed", lambda _, a: a.T.sum(1), shape, passes=1)
    yield _row("softmax, transposed", lambda library, a: library.softmax(a.T), shape, passes=2)
    yield _row("product, one transposed", lambda _, a, b: a.T @ b, square, square)


LARGE = [*_plain(4096, 1024), *_plain(4093, 1021), *_strided(4096, 1024)]
