"""Trials of `load` on damaged files. What opens must also show."""

import functools
import io
import json
import random
import re
import zipfile
from pathlib import Path

import workbench as wb
from fuzzer import props
from fuzzer.damage import damaged_bytes, damaged_json
from workbench._views.base.protocol import encoded_size

_SUBJECTS = {
    "recording.wb": props.recording,
    "graph.wb": props.graph,
    "tensor.npy": lambda: props.T((9, 5)),
    "tensors.npz": lambda: {"a": props.T((9, 5)), "b": props.T((3,), "int8")},
    "tensors.safetensors": lambda: {"a": props.T((9, 5)), "b": props.T((3,), "bfloat16")},
}


@functools.cache
def _sound(name):
    wb.save(name, _SUBJECTS[name]())
    return Path(name).read_bytes()


def trial(rng, run):
    name = rng.choice([*_SUBJECTS, *["recording.wb", "graph.wb"] * 3])
    run(f"opened({name!r}, seed={rng.getrandbits(32)})")


def opened(name, seed):
    rng, data = random.Random(seed), _sound(name)
    is_ours = name.endswith(".wb")
    # A zip archive's checksum would stop nearly all damage at the door.
    data = _repacked(data, rng) if is_ours and rng.random() < 0.9 else damaged_bytes(data, rng)
    Path(name).write_bytes(data)
    try:
        loaded = wb.load(name)
    except ValueError as error:
        # It names the file and says that it is damaged, whatever cause it goes on to quote.
        if str(error).startswith(f"load: {name!r}: "):
            return
        raise AssertionError(error) from error
    if is_ours and not _has_a_vast_value(data):
        view = rng.choice(["graph", "tape", "placement"] if name == "recording.wb" else ["graph"])
        encoded_size(wb.show(loaded, view)._snapshot())
        if name == "recording.wb":
            repr(wb.explain(loaded))


def _has_a_vast_value(data):
    """A small block may be broadcast to any shape, and summarising that rightly takes long."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return re.search(rb'\d{10}[\d, ]*\], "(float|int|bool)', archive.read("recording.json"))


def _repacked(data, rng):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        document = damaged_json(json.loads(old.read("recording.json")), rng)
        new.writestr("recording.json", json.dumps(document))
        new.writestr("elements.bin", old.read("elements.bin"))
    return file.getvalue()
