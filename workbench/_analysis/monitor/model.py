"""Finding the parameters and modules in what `monitor` is given, and naming them."""

from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple

from workbench._adapters.training import Training, framework_of
from workbench._base import trees
from workbench._base.sites import local_variables
from workbench._base.typing import Tree


class ModuleName(NamedTuple):
    path: str  # Empty for a module that was given alone.
    kind: str

    def __str__(self) -> str:
        return f"`{self.path}` ({self.kind})" if self.path else f"`{self.kind}`"


class Model(NamedTuple):
    training: Training
    layers: list[str]
    modules: list[ModuleName]
    owners: list[int | None]
    """By layer, the module that holds it."""


def model_from(given: Tree, caller: FrameType) -> Model:
    given = list(given) if isinstance(given, Iterator) else given
    framework = framework_of(trees.leaves(given))  # Which refuses a container that holds itself.
    found: dict[int, tuple[str, Any]] = {}  # Each part once, under its first path.
    for name, part in _walk(framework, given, (), _names_in(caller, framework.parameter_type)):
        found.setdefault(id(part), (name, part))
    named = [x for x in found.values() if isinstance(x[1], framework.parameter_type)]
    modules = [x for x in found.values() if isinstance(x[1], framework.module_type)]
    positions = {path: i for i, (path, _) in enumerate(modules)}
    return Model(
        framework(named, [module for _, module in modules]),
        [name for name, _ in named],
        [ModuleName(path, type(module).__name__) for path, module in modules],
        [_owner(name, positions) for name, _ in named],
    )


def _owner(path: str, modules: Mapping[str, int]) -> int | None:
    while path:
        if (path := path.rpartition(".")[0]) in modules:
            return modules[path]
    return None


def _names_in(caller: FrameType, kind: type) -> dict[int, str]:
    """By id, the first name that the caller's code has for each object of a type."""
    held = [*local_variables(caller).items(), *caller.f_globals.items()]
    return {
        id(x): name for name, x in reversed(held) if issubclass(type(x), kind) and name[0] != "_"
    }


def _walk(
    framework: type[Training], part: Tree, path: tuple[object, ...], names: Mapping[int, str]
) -> Iterator[tuple[str, Any]]:
    if isinstance(part, framework.module_type):
        for name, inside in framework.contents(part):
            yield ".".join(map(str, (*path, name) if name else path)), inside
    elif isinstance(part, framework.parameter_type):
        # A name of its own says more than a position in a list, and less than a key.
        is_keyed = any(isinstance(key, str) for key in path)
        own = None if is_keyed else part.name or names.get(id(part))
        yield own or ".".join(map(str, path)) or "variable", part
    elif isinstance(part, dict | list | tuple):
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _walk(framework, item, (*path, key), names)
    else:
        raise TypeError(
            f"monitor: needs a Module or Variables, not {type(part).__name__}. It also takes "
            "PyTorch's modules and parameters, but not both kinds at once"
        )
