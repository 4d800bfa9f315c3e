"""What the sidebar lists."""

import uuid
import weakref
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from IPython.core.getipython import get_ipython

from workbench import _core
from workbench._analysis import holders, notebook
from workbench._analysis.holders import Held
from workbench._base import display
from workbench._core import Tensor
from workbench._recording import recording as _recording
from workbench._recording.recording import Recording
from workbench._tensor.variable import Variable
from workbench._views.base import registry
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.protocol import Json, Snapshot, UnavailableError, shorten
from workbench._views.sidebar import metrics, schema

MAX_TENSORS = 200
MAX_RECORDINGS = 20
MAX_HOLDERS = 6

_ORIGINS = {"tape": "tape", "record": "recording", "file": "loaded recording"}

# Keys are random, so that a row left from another kernel or a freed tensor opens nothing.
_subjects: dict[str, weakref.ref[Tensor | Recording]] = {}


def inventory(variables: dict[str, Any]) -> schema.Inventory:
    found = holders.search(variables)
    keys = {}
    for key, weak in _subjects.copy().items():
        if (subject := weak()) is None:
            _subjects.pop(key, None)
        else:
            keys[id(subject)] = key
    by_id = {id(held.subject): held for held in found}

    def key_of(subject: Tensor | Recording) -> str:
        key = keys.get(id(subject)) or uuid.uuid4().hex
        _subjects[key] = weakref.ref(subject)
        return key

    recordings = [
        (recording, _recording_row(key_of(recording), recording, by_id.get(id(recording))))
        for recording in _recording.recent()[:MAX_RECORDINGS]
    ]
    kept = [(row["label"], recording.storages()) for recording, row in recordings]
    tensors = [(held, held.subject) for held in found if isinstance(held.subject, Tensor)]
    tensors.sort(key=lambda pair: -_nbytes(pair[1]))
    storages = [_core.storage_of(tensor) for _, tensor in tensors]
    users = Counter(storage["address"] for storage in storages)

    rows = [
        _tensor_row(key_of(tensor), tensor, held, storage, users[storage["address"]] > 1, kept)
        for (held, tensor), storage in zip(tensors[:MAX_TENSORS], storages, strict=False)
    ]
    usage = _core.memory_usage()
    return {
        "tensors": rows,
        "omitted": len(tensors) - len(rows),
        "devices": _devices([tensor for _, tensor in tensors], storages),
        "allocator": {"live": usage["live"], "cached": usage["cached"]},
        "metrics": metrics.listing(),
        "recordings": [row for _, row in recordings],
    }


def _nbytes(tensor: Tensor) -> int:
    """Those of its storage, if its components differ in size."""
    return tensor.nbytes if None not in tensor.shape else int(_core.storage_of(tensor)["nbytes"])


def _tensor_row(
    key: str,
    tensor: Tensor,
    held: Held,
    storage: Json,
    shared: bool,
    kept: Sequence[tuple[str, set[int]]],
) -> schema.TensorEntry:
    name = held.path
    if not held.is_exact:
        own = tensor.name if isinstance(tensor, Variable) else None
        name = f"{own or 'tensor'} in {name}"
    keepers = [label for label, addresses in kept if storage["address"] in addresses]
    return {
        "key": key,
        "name": shorten(name, 80),
        "shape": tensor.shape,
        "dtype": str(tensor.dtype),
        "device": str(tensor.device),
        "nbytes": _nbytes(tensor),
        "storage": storage["nbytes"],
        "shared": shared,
        "holders": _few(held.holders + keepers),
    }


def _recording_row(key: str, recording: Recording, held: Held | None) -> schema.RecordingEntry:
    origin = _ORIGINS[recording.origin.name]
    name = shorten(held.path, 80) if held else f"unnamed {origin}"
    return {
        "key": key,
        "name": name,
        "label": f"{name} ({origin})" if held and name != origin else name,
        "origin": origin,
        "ops": len(recording.nodes),
        "nbytes": recording.nbytes,
        "open": recording.state == "open",
        "holders": _few(held.holders) if held and held.holders != [name] else [],
    }


def _devices(tensors: Sequence[Tensor], storages: Sequence[Json]) -> list[schema.DeviceEntry]:
    """Storage that several tensors share is counted once."""
    sizes: dict[str, dict[int, int]] = defaultdict(dict)
    for tensor, storage in zip(tensors, storages, strict=True):
        sizes[str(tensor.device)][storage["address"]] = storage["nbytes"]
    counts = Counter(str(tensor.device) for tensor in tensors)
    return [
        {"name": name, "tensors": counts[name], "nbytes": sum(sizes[name].values())}
        for name in dict.fromkeys([*map(str, _core.devices()), *counts])
    ]


def _few(names: list[str]) -> list[str]:
    more = [f"{len(names) - MAX_HOLDERS:,} more"] if len(names) > MAX_HOLDERS else []
    return [shorten(name, 40) for name in names[:MAX_HOLDERS]] + more


def _list() -> Reply[schema.Inventory]:
    if (shell := get_ipython()) is None:
        raise UnavailableError("The sidebar needs an IPython kernel.")
    notebook.release_flushed_outputs()
    variables = notebook.roots(shell.user_ns, shell.user_ns_hidden)
    return Reply(inventory(variables | {"an open widget": set(registry.open_widgets.values())}))


def _open(key: str) -> Reply[Snapshot]:
    if (weak := _subjects.get(key)) is None or (subject := weak()) is None:
        raise UnavailableError("The kernel no longer holds this.")
    return Reply(display.view_of(subject)._snapshot())


HANDLERS: Handlers = {"list": _list, "open": _open}
registry.services["sidebar"] = HANDLERS
