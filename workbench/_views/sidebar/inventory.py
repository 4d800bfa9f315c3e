"""What the sidebar lists."""

import uuid
import weakref
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from IPython.core.getipython import get_ipython

from workbench import _core
from workbench._adapters.footprint import Footprint
from workbench._analysis import holders, notebook
from workbench._analysis.holders import Held
from workbench._base import display
from workbench._core import Tensor
from workbench._recording import recording as _recording
from workbench._recording.recording import Recording
from workbench._tensor.variable import Variable
from workbench._views.base import registry, retention
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.protocol import Snapshot, UnavailableError, shorten
from workbench._views.base.schema import Done
from workbench._views.sidebar import metrics, schema

MAX_TENSORS = 200
MAX_UNFOLDED = 24  # of one variable
MAX_GROUPS = 20
MAX_FOLDED = 1_000  # in all the groups
MAX_NAME = 120
MAX_RECORDINGS = 20
MAX_HOLDERS = 6

_ORIGINS = {"tape": "tape", "record": "recording", "file": "loaded recording"}

# Keys are random, so that a row left from another kernel or a freed tensor opens nothing.
_subjects: dict[str, weakref.ref[Any]] = {}
_KERNEL = uuid.uuid4().hex

_Measured = tuple[Held, Footprint]


def inventory(variables: dict[str, Any]) -> schema.Inventory:
    found = holders.search(variables)
    keys = {}
    for key, weak in _subjects.copy().items():
        if (subject := weak()) is None:
            _subjects.pop(key, None)
        else:
            keys[id(subject)] = key
    by_id = {id(held.subject): held for held in found}

    def key_of(subject: object) -> str:
        if not _is_ours(subject):
            return _foreign_key(by_id[id(subject)])
        key = keys.get(id(subject)) or uuid.uuid4().hex
        _subjects[key] = weakref.ref(subject)
        return key

    recordings = [
        (recording, _recording_row(key_of(recording), recording, by_id.get(id(recording))))
        for recording in _recording.recent()[:MAX_RECORDINGS]
    ]
    kept = [(row["label"], recording.storages()) for recording, row in recordings]
    displayed = retention.storages()
    kept.append(("an output", set(displayed)))
    tensors = [(held, held.footprint) for held in found if held.footprint]
    tensors.sort(key=lambda pair: -pair[1].nbytes)
    users = Counter(address for _, footprint in tensors for address in footprint.storages)

    def rows(chosen: Sequence[_Measured]) -> list[schema.TensorEntry]:
        return [_tensor_row(key_of(pair[0].subject), *pair, users, kept) for pair in chosen]

    groups = _grouped(tensors)
    loose = [pair for pair in tensors if pair[0].variable not in groups]
    share = MAX_FOLDED // max(len(groups), 1)
    usage = _core.memory_usage()
    return {
        "tensors": rows(loose[:MAX_TENSORS]),
        "omitted": max(len(loose) - MAX_TENSORS, 0),
        "groups": [
            {**_total(name, members), "shown": rows(members[:share])}
            for name, members in groups.items()
        ],
        "devices": _devices(tensors),
        "allocator": {"live": usage["live"], "cached": usage["cached"]},
        "held": sum(displayed.values()),
        "metrics": metrics.listing(),
        "recordings": [row for _, row in recordings],
    }


def _is_ours(subject: object) -> bool:
    return issubclass(type(subject), Tensor | Recording)


def _foreign_key(held: Held) -> str:
    """It is searched for again when it is opened.

    PyTorch refuses to swap a tensor that has a weak reference, as `load_state_dict` may have to.
    """
    return f"{_KERNEL}{hash((held.path, id(held.subject))):x}"


def _grouped(tensors: Sequence[_Measured]) -> dict[str, list[_Measured]]:
    """By variable, the tensors of those that name so many that they would bury the rest."""
    named = defaultdict(list)
    for pair in tensors:
        named[pair[0].variable].append(pair)
    crowded = [(name, members) for name, members in named.items() if len(members) > MAX_UNFOLDED]
    crowded.sort(key=lambda group: -_total(*group)["nbytes"])
    return dict(crowded[:MAX_GROUPS])


def _total(name: str, tensors: Sequence[_Measured]) -> schema.Total:
    sizes = {address: size for _, x in tensors for address, size in x.storages.items()}
    return {"name": shorten(name, MAX_NAME), "tensors": len(tensors), "nbytes": sum(sizes.values())}


def _tensor_row(
    key: str,
    held: Held,
    footprint: Footprint,
    users: Counter[int],
    kept: Sequence[tuple[str, set[int]]],
) -> schema.TensorEntry:
    name = held.path
    if not held.route.is_exact:
        own = held.subject.name if issubclass(type(held.subject), Variable) else None
        name = f"{own or 'tensor'} in {name}"
    keepers = [label for label, addresses in kept if not addresses.isdisjoint(footprint.storages)]
    return {
        "key": key,
        "name": shorten(name, MAX_NAME),
        "shape": footprint.shape,
        "dtype": footprint.dtype,
        "kind": footprint.kind,
        "device": _place(footprint),
        "nbytes": footprint.nbytes,
        "storage": sum(footprint.storages.values()),
        "shared": any(users[address] > 1 for address in footprint.storages),
        "holders": _few(held.holders + keepers),
    }


def _recording_row(key: str, recording: Recording, held: Held | None) -> schema.RecordingEntry:
    origin = _ORIGINS[recording.origin.name]
    name = shorten(held.path, MAX_NAME) if held else f"unnamed {origin}"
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


def _devices(tensors: Sequence[_Measured]) -> list[schema.Total]:
    """Those that have tensors. Asking which others there are would start their drivers."""
    placed: dict[str, list[_Measured]] = {"cpu:0": []}
    for pair in sorted(tensors, key=lambda pair: (pair[1].library or "", pair[1].device)):
        placed.setdefault(_place(pair[1]), []).append(pair)
    return [_total(name, members) for name, members in placed.items()]


def _place(footprint: Footprint) -> str:
    return f"{footprint.library} {footprint.device}" if footprint.library else footprint.device


def _few(names: list[str]) -> list[str]:
    more = [f"{len(names) - MAX_HOLDERS:,} more"] if len(names) > MAX_HOLDERS else []
    return [shorten(name, 40) for name in names[:MAX_HOLDERS]] + more


def _variables() -> dict[str, Any]:
    if (shell := get_ipython()) is None:
        raise UnavailableError("The sidebar needs an IPython kernel.")
    notebook.release_flushed_outputs()
    variables = notebook.roots(shell.user_ns, shell.user_ns_hidden)
    return variables | {"an open widget": set(registry.open_widgets.values())}


def _list() -> Reply[schema.Inventory]:
    return Reply(inventory(_variables()))


def _open(key: str) -> Reply[Snapshot]:
    if key.startswith(_KERNEL):
        found = holders.search(_variables())
        subject = next((held.subject for held in found if _foreign_key(held) == key), None)
    else:
        subject = weak() if (weak := _subjects.get(key)) else None
    if subject is None:
        raise UnavailableError("The kernel no longer holds this.")
    return Reply(display.view_of(subject)._snapshot())


def _release() -> Reply[Done]:
    """Has the outputs let go of what they keep alive."""
    retention.release_all()
    return Reply({})


HANDLERS: Handlers = {"list": _list, "open": _open, "release": _release}
registry.services["sidebar"] = HANDLERS
