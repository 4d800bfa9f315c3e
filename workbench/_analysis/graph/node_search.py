"""Finds ops by what the user would call them."""

import numpy as np

from workbench._analysis.graph.outline import Outline
from workbench._recording.columns import Positions
from workbench._recording.recording import Recording

MAX_VARIABLES = 10_000


def search(recording: Recording, outline: Outline, text: str) -> Positions:
    """In order, the nodes whose op or assigned name holds the text, in any case.

    A scope is found at its first op, a module also by the end of its path, and a variable at its
    first read.
    """
    table, nodes, text = outline.table, outline.nodes, text.casefold()

    def holding(names: list[str | None] | list[str]) -> Positions:
        return np.flatnonzero([text in (name or "").casefold() for name in names])

    named = holding([site.assigns for site in table.sites])
    ops, sites = table.op[nodes], table.site[nodes]
    hit = np.isin(ops, holding(table.ops))
    # Of the ops that one call runs, the last gives the result.
    continued = (np.diff(sites, append=-1) == 0) & (np.diff(ops, append=-1) != 0)
    hit |= np.isin(sites, named) & ~continued & ~table.backward[nodes]

    ends_path = [x is not None and x.casefold().endswith(text) for x in table.scope_paths]
    is_scope = np.isin(table.scope_label, holding(table.labels)) | np.array(ends_path, bool)
    scopes = outline.scope_starts[is_scope]

    reads = np.flatnonzero(outline.is_read)
    variables, firsts = np.unique(table.inputs[table.input_starts[reads]], return_index=True)
    names = [recording.values[id].name for id in variables[:MAX_VARIABLES].tolist()]
    found = [nodes[hit], nodes[scopes[scopes < outline.size]], reads[firsts[holding(names)]]]
    return np.unique(np.concatenate(found))
