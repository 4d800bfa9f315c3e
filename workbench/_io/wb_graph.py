"""A traced function's graph as the rows of a `.wb` file, and back: every stage, and every body."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, get_args

from workbench import _core
from workbench._core import Tensor
from workbench._function.graph import Graph
from workbench._function.history import History, KernelLanguage, Stored
from workbench._io import wb_recording
from workbench._io.wb_blocks import Blocks
from workbench._io.wb_recording import Json
from workbench._recording import origins
from workbench._recording.recording import Recording

# By the inputs and outputs of a fused node, which has the same kernels at each stage.
_Kernels = dict[tuple[Any, ...], dict[str, int]]


def rows_of(graph: Graph, blocks: Blocks) -> Json:
    writer = _Writer(blocks)
    writer.number_of(graph._history)
    is_optimized = graph._trace is not graph._history.traced
    return {"optimized": is_optimized, "functions": writer.rows, "kernels": list(writer.kernels)}


class _Writer:
    def __init__(self, blocks: Blocks) -> None:
        self.rows: list[Json] = []
        self.kernels: dict[str, int] = {}
        self._blocks = blocks
        self._numbers: dict[History, int] = {}

    def number_of(self, history: History) -> int:
        """Each comes after its bodies."""
        if history not in self._numbers:
            # With no pass there is one stage, which is then the graph that runs.
            stages = history.stages() if history.passes else [history.optimized]
            known: _Kernels = {}
            row = {
                "name": history.name,
                "frozen": dict(history.frozen),
                "passes": list(history.passes),
                "stages": [self._stage(history, trace, known) for trace in stages],
            }
            self._numbers[history] = len(self.rows)
            self.rows.append(row)
        return self._numbers[history]

    def _stage(self, history: History, trace: _core.Trace, known: _Kernels) -> Json:
        native, parts, plan = _core.stored_trace(trace)
        recording = Recording(native, origins.TRACE)
        recording.learn_names(history.constants)
        rows = wb_recording.graph_of(recording)
        kept, bodies, fused = [], [], []
        for index, (*_, role, _, _) in enumerate(rows["values"]):
            if role == "constant" and (tensor := recording.value(index)) is not None:
                kept.append(["value", index, self._blocks.add(tensor)])
        for node in range(trace.node_count()):
            if found := history.bodies(trace, node):
                bodies.append([node, {name: self.number_of(x) for name, x in found.items()}])
        for node, count in parts:
            if (links := tuple(rows["nodes"][node][4:6])) not in known:
                known[links] = self._kernels_of(history, trace, node)
            fused.append([node, count, known[links]])
        return rows | {
            "kept": kept,
            "summaries": [],
            "inputs": trace.inputs,
            "outputs": trace.outputs,
            "fused": fused,
            "bodies": bodies,
            "plan": plan,
        }

    def _kernels_of(self, history: History, trace: _core.Trace, node: int) -> dict[str, int]:
        return {
            dialect: self.kernels.setdefault(text, len(self.kernels))
            for dialect in get_args(KernelLanguage)
            if (text := history.source(trace, node, dialect)) is not None
        }


def restored(document: Json, blocks: list[Tensor]) -> Graph:
    kernels = _texts(document["kernels"])
    histories: list[History] = []
    for row in document["functions"]:
        histories.append(_history(row, blocks, kernels, histories))
    return Graph(histories[-1], optimized=bool(document["optimized"]))


def _history(row: Json, blocks: list[Tensor], kernels: list[str], earlier: list[History]) -> Stored:
    (name,), passes, frozen = _texts([row["name"]]), _texts(row["passes"]), row["frozen"]
    _texts(list(frozen.values()))
    if len(row["stages"]) != len(passes) + 1:
        raise ValueError(f"{name} has {len(row['stages'])} stages for {len(passes)} passes")
    traces = [_trace(stage, blocks) for stage in row["stages"]]
    history = Stored(name, passes, traces[0], traces[-1], frozen, traces)
    for stage, trace in zip(row["stages"], traces, strict=True):
        for node, bodies in stage["bodies"]:
            history.bodies_at[trace, node] = {key: earlier[at] for key, at in bodies.items()}
        for node, _, sources in stage["fused"]:
            history.sources_at[trace, node] = {key: kernels[at] for key, at in sources.items()}
    return history


def _trace(stage: Json, blocks: list[Tensor]) -> _core.Trace:
    parts = [(node, count) for node, count, _ in stage["fused"]]
    recording = wb_recording.restored(stage, blocks).native
    trace = _core.restored_trace(recording, stage["inputs"], stage["outputs"], parts, stage["plan"])
    nodes, counts = stage["nodes"][: trace.node_count()], dict(parts)
    _require_order(nodes, stage["inputs"])
    spare = iter(stage["nodes"][len(nodes) :])
    unfused = (islice(spare, counts[i]) if i in counts else [x] for i, x in enumerate(nodes))
    _require_order(chain.from_iterable(unfused), stage["inputs"])
    return trace


def _require_order(nodes: Iterable[list[Any]], given: list[int]) -> None:
    """Each value is made once, before it is used. The views count on that."""
    seen = set(given)
    for _, _, op, _, inputs, outputs, *_ in nodes:
        seen.update(inputs)
        if not seen.isdisjoint(outputs):
            raise ValueError(f"{op} makes a value that exists already")
        seen.update(outputs)


def _texts(items: Any) -> list[str]:
    if not isinstance(items, list) or not all(isinstance(x, str) for x in items):
        raise ValueError(f"{items!r} is not text")
    return items
