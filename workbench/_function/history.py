"""A trace at each stage of its optimisation, for looking at and for saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from workbench._core import Tensor, Trace
from workbench._recording import origins

KernelLanguage = Literal["cuda", "opencl"]


class Pass(NamedTuple):
    name: str
    run: Callable[[Trace], None]
    is_built_in: bool = False


@dataclass(eq=False)
class History(ABC):
    """Stage 0 is the trace as it was made, and stage n what the first n passes left of it."""

    name: str
    passes: Sequence[str]
    traced: Trace
    optimized: Trace
    frozen: Mapping[str, str]
    met: dict["History", int] = field(default_factory=dict, init=False)
    """The bodies that a view has been told of, each with the number that it knows it by."""
    rerun_reason: str | None = field(default=None, init=False)
    constants: Mapping[str, Tensor] = field(default_factory=dict, init=False)
    """By what the user's code calls them, where the traces do not say."""

    origin = origins.TRACE

    @abstractmethod
    def stages(self) -> Iterator[Trace]:
        """In order. Each may be made only as it is asked for."""

    @abstractmethod
    def bodies(self, stage: Trace, node: int) -> Mapping[str, "History"]: ...

    @abstractmethod
    def source(self, stage: Trace, node: int, dialect: KernelLanguage) -> str | None: ...


class Rerun(History):
    """It runs the passes again, so that a function which nobody looks at keeps no stages."""

    def __init__(
        self,
        name: str,
        traced: Trace,
        optimized: Trace,
        passes: Sequence[Pass] = (),
        frozen: Mapping[str, str] | None = None,
        constants: Mapping[str, Tensor] | None = None,
    ) -> None:
        super().__init__(name, [one.name for one in passes], traced, optimized, frozen or {})
        self._passes, self.constants = passes, constants or {}
        self._kept: dict[int, Trace] = {}  # What users' passes gave, since those may print.
        self._bodies: dict[object, Rerun] = {}

    def stages(self) -> Iterator[Trace]:
        yield (trace := self.traced)
        for number, one in enumerate(self._passes[:-1]):
            if number in self._kept:
                trace = self._kept[number]
            else:
                one.run(trace := trace.copy())
                if not one.is_built_in:
                    self._kept[number] = trace
            yield trace
        if self._passes:
            yield self.optimized

    def bodies(self, stage: Trace, node: int) -> Mapping[str, History]:
        return {
            name: self._bodies.setdefault(
                body, Rerun(name, body.traced, body.optimized, self._passes, {}, self.constants)
            )
            for name, body in stage.bodies(node).items()
        }

    def source(self, stage: Trace, node: int, dialect: KernelLanguage) -> str | None:
        return stage.source(node, dialect == "cuda")


@dataclass(eq=False)
class Stored(History):
    """As a file had it. Its traces cannot run, and have neither bodies nor chains of their own."""

    every: Sequence[Trace] = ()
    bodies_at: dict[tuple[Trace, int], Mapping[str, History]] = field(default_factory=dict)
    sources_at: dict[tuple[Trace, int], Mapping[str, str]] = field(default_factory=dict)

    origin = origins.SAVED_TRACE

    def stages(self) -> Iterator[Trace]:
        return iter(self.every)

    def bodies(self, stage: Trace, node: int) -> Mapping[str, History]:
        return self.bodies_at.get((stage, node), {})

    def source(self, stage: Trace, node: int, dialect: KernelLanguage) -> str | None:
        return self.sources_at.get((stage, node), {}).get(dialect)
