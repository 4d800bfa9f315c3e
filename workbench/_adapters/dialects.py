"""Which dialect an op belongs to: the one whose namespace its name is in, or else our own."""

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._adapters.native.dialect import NativeDialect
from workbench._adapters.torch.dialect import TorchDialect
from workbench._recording.columns import Columns
from workbench._recording.dialect import Dialect
from workbench._recording.dialect.ops import Meaning, OpInfo

_NATIVE = NativeDialect()
_by_namespace: dict[str, Dialect] = {}


def register(dialect: Dialect) -> None:
    _by_namespace.update(dict.fromkeys(dialect.namespaces, dialect))
    for folder in dialect.library_folders:
        _core.skip_frames_in(folder)


register(TorchDialect())


def dialect_of(op: str) -> Dialect:
    namespace, dot, _ = op.partition(".")
    return _by_namespace.get(namespace, _NATIVE) if dot else _NATIVE


def dialect_at(table: Columns, node: int) -> Dialect:
    """For -1, which stands for no node, that of the latest."""
    return dialect_of(table.ops[table.op[node]]) if len(table.op) else _NATIVE


def describe(op: str) -> OpInfo:
    return dialect_of(op).describe(op)


def has_meaning(table: Columns, *meanings: Meaning) -> NDArray[np.bool]:
    """By node. Each distinct name is looked up once."""
    return np.array([describe(op).meaning in meanings for op in table.ops], bool)[table.op]
