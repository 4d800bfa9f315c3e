"""Modules that hold a row of others."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, overload

from workbench.nn._module import Module


class _Row(Module):
    """Its items are its attributes, named by position unless they were given names."""

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        position = len(self)
        while str(position) in vars(self):  # A slice keeps its items' old positions as names.
            position += 1
        self._put(str(position), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add several modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[Module]:
        return iter([item for item in vars(self).values() if isinstance(item, Module)])

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Module:
        if not isinstance(index, slice):
            item: Module = vars(self)[self._name_at(index)]
            return item
        # Not built by assignment, which would rename the variables that the two share.
        part, names = copy.copy(self), self._names()
        items = {name: vars(part).pop(name) for name in names}
        vars(part).update((name, items[name]) for name in names[index])
        return part

    def __setitem__(self, index: int, module: Module) -> None:
        self._put(self._name_at(index), module)

    def _names(self) -> list[str]:
        return [name for name, item in vars(self).items() if isinstance(item, Module)]

    def _name_at(self, index: int) -> str:
        names = self._names()
        if not -len(names) <= index < len(names):
            raise IndexError(
                f"{type(self).__name__}: index {index} is out of range for {len(names)} modules"
            )
        return names[index]

    def _put(self, name: str, module: Module) -> None:
        if not isinstance(module, Module):
            raise TypeError(
                f"{type(self).__name__}: needs instances of Module, such as nn.ReLU(), "
                f"not {module!r}"
            )
        setattr(self, name, module)


class ModuleList(_Row):
    """A list of modules."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.extend(modules)


class Sequential(_Row):
    """Modules called in turn, each on the result of the last. One dict of them gives them names."""

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        for given in modules:
            if isinstance(given, Mapping):
                for name, module in given.items():
                    self._put(name, module)
            else:
                self.append(given)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x
