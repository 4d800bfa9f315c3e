"""Programs for `wb.explain` to diagnose. Each returns a tape or a recording.

In a broken one, the line that the first finding must name ends with `# <- here`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple


class Broken(NamedTuple):
    program: Callable
    kind: str
    op: str | None
    cause: str | None
    index: tuple[int, ...] | None  # None where any element will do.


BROKEN: list[Broken] = []
HEALTHY: list[Callable] = []


def registrars(broken_cases, healthy_programs):
    """The decorators `broken` and `healthy`, which add to these lists."""

    def broken(kind, op=None, cause=None, index=None):
        def register(program):
            broken_cases.append(Broken(program, kind, op, cause, index))
            return program

        return register

    def healthy(program):
        healthy_programs.append(program)
        return program

    return broken, healthy


broken, healthy = registrars(BROKEN, HEALTHY)

# The module `healthy` comes last, since importing it takes over the decorator's name.
for _module in ("nonfinite", "disconnected", "gain", "units", "healthy"):
    import_module(f"{__name__}.{_module}")
