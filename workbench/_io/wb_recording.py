"""A recording as the rows of a `.wb` file, and back."""

import dataclasses
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from workbench._base.sites import Site
from workbench._core import Tensor
from workbench._io import attributes
from workbench._io.wb_blocks import Blocks
from workbench._recording.builder import Builder
from workbench._recording.recording import Recording
from workbench._recording.rows import OVERWRITTEN, Node, Part, Pullback, Transfer

Json = dict[str, Any]


def graph_of(recording: Recording) -> Json:
    sites: dict[Site, int] = {}
    scopes: dict[int, list[Any]] = {}
    nodes = []

    def number(site: Site) -> int:
        return sites.setdefault(site, len(sites))

    # First, so that a recording that is still growing has every node that they name.
    transfers, passes = _transfers_of(recording), recording.backward_passes()
    for node in recording.nodes[:]:
        innermost = None
        for scope in node.scope:
            if scope.id not in scopes:
                scopes[scope.id] = [scope.id, scope.name, innermost, number(scope.site), scope.path]
            innermost = scope.id
        attrs = {name: attributes.encoded(value) for name, value in node.attrs.items()}
        outcome = node.device, *_in_ns(node), node.error, node.memory
        links = node.inputs, node.outputs, node.phase, node.forward, node.for_tangent
        nodes.append([number(node.site), innermost, node.op, attrs, *links, *outcome])

    escapes, handovers = (
        [[number(x.site), x.value, x.how, x.nodes_before] for x in places]
        for places in (recording.escapes[:], recording.handovers())
    )
    transfers = [[number(site), *fields] for site, *fields in transfers]
    requests = [[number(x.site), x.targets, x.sources] for x in recording.requests()]
    return {
        "budget": recording.budget,
        "dropped": recording.dropped,
        "sites": list(map(dataclasses.asdict, sites)),
        "scopes": list(scopes.values()),
        "module_results": recording.module_results(),
        "passes": [[[node, *pullback] for node, pullback in x.items()] for x in passes],
        # Last, so that a recording that is still growing has every value that its nodes name.
        "values": [
            [x.shape, x.dtype, x.device, x.name, x.role, x.scope, x.note]
            for x in recording.values[:]
        ],
        "nodes": nodes,
        "escapes": escapes,
        "handovers": handovers,
        "requests": requests,
        "transfers": transfers,
    }


def _transfers_of(recording: Recording) -> list[list[Any]]:
    if not (transfers := recording.transfers[:]):
        return []
    table = recording.columns().transfers
    datum = np.unique(table.datum, return_inverse=True)[1]
    unlisted = np.column_stack([datum, table.source_memory, table.destination_memory]).tolist()
    rows = [
        [x.site, x.source, x.destination, x.nbytes, x.reason, *_in_ns(x), x.value, x.node, x.name]
        for x in transfers
    ]
    return [row + more for row, more in zip(rows, unlisted, strict=False)]


def _in_ns(event: Node | Transfer) -> tuple[int, int]:
    return round(event.start * 1e9), round(event.duration * 1e9)


def parts_of(recording: Recording, count: int, blocks: Blocks) -> Json:
    """Writes the kept elements, and says whose they are."""
    kept, summaries = [], []
    for part, index in _existing_parts(recording, count):
        if (tensor := recording.kept(part, index)) is None:
            statistics = recording.statistics(part, index)
            # A note may say that it has no elements, and then none are missing.
            if statistics or part != "value" or recording.values[index].note in (None, OVERWRITTEN):
                summaries.append([part, index, statistics])
        else:
            kept.append([part, index, blocks.add(tensor)])
    return {"kept": kept, "summaries": summaries}


def _existing_parts(recording: Recording, count: int) -> Iterator[tuple[Part, int]]:
    for value in recording.values[:count]:
        exists = (value.role != "variable", value.has_gradient, value.has_tangent)
        yield from (
            (part, value.id) for part, yes in zip(get_args(Part), exists, strict=True) if yes
        )


def restored(document: Json, blocks: list[Tensor]) -> Builder:
    sites = [_site(fields) for fields in document["sites"]]
    builder = Builder.new(document["budget"], keeps_all=True)
    builder.count_dropped(document["dropped"])
    for id, name, parent, site, path in document["scopes"]:
        builder.add_scope(name, parent, sites[site], id, path)
    for fields in document["values"]:
        builder.add_value(*fields)
    for site, scope, op, attrs, inputs, outputs, *fields in document["nodes"]:
        if op == "read" and not inputs:
            raise ValueError("a read has no variable")
        attrs = attrs and {name: attributes.decoded(value) for name, value in attrs.items()}
        builder.add_node(op, inputs, outputs, attrs, *fields, scope=scope, site=sites[site])
    for path, value in document["module_results"]:
        builder.add_module_result(path, value)
    for pullbacks in document["passes"]:
        builder.start_pass()
        for node, *sides in pullbacks:
            builder.add_pullback(node, _pullback(document, node, *sides))
    for key in ("escapes", "handovers"):
        for site, *fields in document[key]:
            builder.add_escape(*fields, is_handover=key == "handovers", site=sites[site])
    for site, *fields in document["transfers"]:
        builder.add_transfer(*fields, site=sites[site])
    for site, targets, sources in document["requests"]:
        builder.add_request(targets, sources, site=sites[site])
    for part, index, block in document["kept"]:
        builder.keep(part, index, blocks[block].broadcast_to(document["values"][index][0]))
    for part, index, statistics in document["summaries"]:
        builder.keep_statistics(part, index, statistics)
    return builder


def _pullback(document: Json, node: int, seeds: list[Any], terms: list[Any]) -> Pullback:
    inputs, outputs = document["nodes"][range(len(document["nodes"])).index(node)][4:6]
    known = range(len(document["values"]))
    fits = (len(seeds), len(terms)) == (len(outputs), len(inputs))
    if not fits or not all(x is None or (type(x) is int and x in known) for x in seeds + terms):
        raise ValueError(f"the gradients around op {node} do not fit it")
    return Pullback(tuple(seeds), tuple(terms))


def _site(fields: Json) -> Site:
    library = fields.get("library")
    site = dataclasses.replace(Site(**fields), library=None if library is None else _site(library))
    texts, numbers = (site.file, site.source, site.assigns), (site.line, site.cell)
    if not all(isinstance(x, str | None) for x in texts) or not all(
        isinstance(x, int | None) for x in numbers
    ):
        raise ValueError(f"{fields} is not a source line")
    return site
