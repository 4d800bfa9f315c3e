"""Finds ops, modules and variables by what the user would call them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.labels import label_of
from workbench._analysis.graph.outline import Outline
from workbench._recording.columns import Positions
from workbench._recording.recording import Recording

MAX_VARIABLES, MAX_WORDS = 10_000, 8


class Matches(NamedTuple):
    """In the order in which they ran."""

    nodes: Positions
    modules: Positions
    """The scope of the module that matched, whose first op the node is, or else -1."""


def search(recording: Recording, outline: Outline, text: str) -> Matches:
    """Whatever has one of the words itself, and each of the others itself or in a scope around it.

    An op has its name and the one that is assigned its result. A scope has its label and the end of
    its path, and a variable, which is found at its first read, has its name.
    """
    table, nodes = outline.table, outline.nodes
    reads = np.flatnonzero(outline.is_read)
    variables, firsts = np.unique(table.inputs[table.input_starts[reads]], return_index=True)
    names = [recording.values[id].name for id in variables[:MAX_VARIABLES].tolist()]
    reads = reads[firsts[:MAX_VARIABLES]]

    ops, sites = table.op[nodes], table.site[nodes]
    # Of the ops that one call runs, the last gives the result.
    continued = (np.diff(sites, append=-1) == 0) & (np.diff(ops, append=-1) != 0)
    is_named = ~continued & ~table.backward[nodes]
    # The candidates: the ops, the scopes and the variables, each with the scope that it is in.
    homes = np.concatenate([table.scope[nodes], np.arange(len(table.scope_id)), table.scope[reads]])
    has_any, has_all = np.zeros(len(homes), bool), np.ones(len(homes), bool)
    for word in text.split()[:MAX_WORDS]:
        pattern = _pattern(word)
        by_op = _holding(pattern, [label_of(op) for op in table.ops])
        by_op |= _holding(pattern, table.ops) if "." in word or "_" in word else False
        by_name = _holding(pattern, [site.assigns for site in table.sites])
        by_scope = _holding(pattern, table.labels)[table.scope_label]
        by_scope |= _holding(f"{pattern}$", table.scope_paths)
        own = [by_op[ops] | (by_name[sites] & is_named), by_scope, _holding(pattern, names)]
        around = _inherited(by_scope | _holding(pattern, table.scope_paths), table.scope_parent)
        has_any |= np.concatenate(own)
        has_all &= np.concatenate(own) | around[homes]

    is_op, is_scope, is_read = np.split(has_any & has_all, [len(nodes), len(homes) - len(reads)])
    scopes = np.flatnonzero(is_scope & (outline.scope_starts < outline.size))
    starts, is_module = nodes[outline.scope_starts[scopes]], outline.module_of[scopes] == scopes
    plain = np.unique(np.concatenate([nodes[is_op], starts[~is_module], reads[is_read]]))
    found = np.concatenate([starts[is_module], plain])
    modules = np.concatenate([scopes[is_module], np.full(len(plain), -1)])
    # A scope comes before its parameters, which are read before its first op.
    entries, ranks = outline.scope_firsts[scopes] - 0.5, plain.astype(float)
    np.minimum.at(ranks, plain.searchsorted(starts[~is_module]), entries[~is_module])
    order = np.argsort(np.concatenate([entries[is_module], ranks]), kind="stable")
    return Matches(found[order], modules[order])


def _pattern(word: str) -> str:
    """A number matches only whole, so that `h.1` does not find `h.10`."""
    return r"(?<!\d)" * word[0].isdigit() + re.escape(word) + r"(?!\d)" * word[-1].isdigit()


def _holding(pattern: str, names: Sequence[str | None]) -> NDArray[np.bool]:
    find = re.compile(pattern, re.IGNORECASE).search
    known = {name: bool(name and find(name)) for name in set(names)}
    return np.array([known[name] for name in names], bool)


def _inherited(marked: NDArray[np.bool], parents: NDArray[np.int32]) -> NDArray[np.bool]:
    """By scope, with a last entry for none: whether it or one around it is marked."""
    found, outer = np.append(marked, False), np.append(parents, -1)
    while (outer >= 0).any():
        found, outer = found | found[outer], outer[outer]
    return found
