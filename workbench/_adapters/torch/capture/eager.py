"""Makes compiled models run eagerly: a compiled graph shows no ops, and cannot hold our hooks."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from workbench._adapters.torch.hook_warning import HookWarning

_COMPILER = "torch._dynamo"


class EagerStance:
    """The compiler takes over a second to import, so this waits for the program to do that."""

    def __init__(self) -> None:
        self._warning, self._before = HookWarning(), None

    def take(self) -> None:
        if _COMPILER in sys.modules:
            self._force()
        else:
            sys.meta_path.insert(0, self)

    def give_up(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        self._warning.show()
        if self._before is not None:
            _frames()._set_stance(self._before)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _COMPILER else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_force(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                if self in sys.meta_path:
                    self._force()

            loader.exec_module = execute_and_force
        return spec

    def _force(self) -> None:
        frames = _frames()
        if frames._stance.stance != "force_eager":  # As it is inside another recording.
            self._before = frames._stance
            frames._set_stance(frames.DynamoStance("force_eager"))
            self._warning.hide()


def _frames() -> Any:
    return sys.modules[f"{_COMPILER}.eval_frame"]
