"""What the caller's code calls the things on a tape, so that a report can use those names."""

import itertools
from types import FrameType

from workbench._adapters import training
from workbench._base.sites import local_variables
from workbench._core import Tensor
from workbench._recording.recording import Recording

MAX_ITEMS = 256


def learn_names(recording: Recording, frame: FrameType) -> dict[int, str]:
    """Tells the recording of plain variables and of the items of lists and dicts.

    The result has, by value, fuller names for the parameters of lone layers, which otherwise
    would all be `weight` and `bias`.
    """
    variables = {**frame.f_globals, **local_variables(frame)}
    found = {x: held for x, held in variables.items() if x != "Out" and not x.startswith("_")}
    kinds = [kind for x in training.frameworks() for kind in (x.module_type, x.parameter_type)]
    for name, held in list(found.items()):
        if type(held) in (list, tuple, dict):
            items = held.items() if isinstance(held, dict) else enumerate(held)
            found |= {
                f"{name}[{key!r}]": item
                for key, item in itertools.islice(items, MAX_ITEMS)
                if isinstance(key, int | str) and issubclass(type(item), (Tensor, *kinds))
            }
    recording.learn_names(found)

    fuller: dict[int, str] = {}
    for framework in training.frameworks():
        modules = {
            name: x for name, x in found.items() if issubclass(type(x), framework.module_type)
        }
        fuller |= framework.qualified_names(recording, modules)
    return fuller
