"""Watches the kernel's random generators for seeds, and for draws that had none."""

import functools
import operator
import os
import pickle
import random
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from workbench import _core
from workbench import random as our_random
from workbench._share.importing import after_import

MAX_SEEDS = 16

_SEEDING = {"numpy.random.default_rng": "numpy.random.default_rng", "torch": "torch.manual_seed"}


class Draws:
    """What has happened since the last `take`."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._seeds: list[dict[str, Any]] = []
        self._unseeded: list[str] = []
        self._generators = [
            _Generator(self, "wb.random", _our_state).seeded_by(our_random),
            _Generator(self, "numpy.random", _numpy_state).seeded_by(np.random),
            _Generator(self, "random", random.getstate).seeded_by(random),
        ]
        after_import("torch", self._watch_pytorch)
        make, home = np.random.default_rng, f"{Path.cwd()}{os.sep}"

        @functools.wraps(make)
        def default_rng(seed: Any = None) -> np.random.Generator:
            # Libraries make generators that they never use.
            caller = sys._getframe(1).f_globals
            if caller is namespace or str(caller.get("__file__")).startswith(home):
                self.note("numpy.random.default_rng", seed)
            return make(seed)

        np.random.default_rng = default_rng

    def _watch_pytorch(self, torch: ModuleType) -> None:
        if not hasattr(torch, "default_generator"):  # A file of the user's may have its name.
            return

        def state() -> object:
            return _core.unobserved(lambda: torch.default_generator.get_state().tolist())

        generator = _Generator(self, "torch", state)
        for module in (torch, torch.random):
            generator.seeded_by(module, "manual_seed").seeded_by(module)
        self._generators.append(generator)

    def note(self, generator: str, seed: object) -> None:
        """None stands for a draw that had no seed."""
        if seed is None:
            self._unseeded.append(generator)
        elif isinstance(seed, int | np.integer):
            entry = {"generator": generator, "seed": operator.index(seed)}
            if entry not in self._seeds and len(self._seeds) < MAX_SEEDS:
                self._seeds.append(entry)

    def take(self) -> dict[str, Any]:
        for generator in self._generators:
            generator.check()
        taken = {"seeds": self._seeds, "unseeded": sorted(set(self._unseeded))}
        self._seeds, self._unseeded = [], []
        return taken


class _Generator:
    """A module's global generator. It has been drawn from if its state has moved."""

    def __init__(self, draws: Draws, name: str, state: Callable[[], object]) -> None:
        self._draws, self._name, self._state = draws, name, state
        self._last, self._is_seeded = state(), False

    def seeded_by(self, module: ModuleType, function: str = "seed") -> Self:
        """Follows the calls of a function that takes a seed, or that makes one up without."""
        reseed = getattr(module, function)

        @functools.wraps(reseed)
        def seed(*args: Any, **named: Any) -> Any:
            self.check()
            result = reseed(*args, **named)
            given = next(iter([*args, *named.values()]), None)
            self._last, self._is_seeded = self._state(), given is not None
            if self._is_seeded:
                self._draws.note(self._name, given)
            return result

        setattr(module, function, seed)
        return self

    def check(self) -> None:
        if not self._is_seeded and (now := self._state()) != self._last:
            self._last = now
            self._draws.note(self._name, None)


def _our_state() -> bytes:
    return our_random._state.numpy().tobytes()


def _numpy_state() -> bytes:
    return pickle.dumps(np.random.get_state(legacy=False))  # noqa: NPY002


def unseeded(generator: str) -> str:
    """Follows the name of the cell that drew."""
    call = _SEEDING.get(generator, f"{generator}.seed")
    return (
        f"makes an unseeded random draw from {generator}, so its numbers change with each run; "
        f"use {call}(0)"
    )
