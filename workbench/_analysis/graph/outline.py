"""A recording as a tree of scopes, loops and pages, worked out a level at a time."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.blocks import is_listed, without_position
from workbench._analysis.graph.costs import allocated
from workbench._analysis.graph.dataflow import Dataflow
from workbench._analysis.graph.repeats import find_repeats, first_seen, mix
from workbench._analysis.graph.runs import RunKind, Runs
from workbench._base.sites import Site
from workbench._recording.columns import Columns, Positions
from workbench._recording.scopes import first_in_scopes

# A loop with fewer iterations and fewer steps in all reads better written out.
MIN_ITERATIONS = 4
MIN_STEPS = 25
# A module with this many ops, and this share of those in the modules beside it, starts open.
MIN_MODEL_OPS, MIN_MODEL_SHARE = 100, 0.75

ItemKind = Literal["op", "composed", "run", "repeat", "pages", "rest"]


@dataclass(frozen=True)
class Item:
    """An op, or a run of them: those from `start` to `stop` among an outline's `nodes`."""

    kind: ItemKind
    start: int
    stop: int
    scope: int
    """The innermost scope that holds all of it. That of a composed item is its own."""
    depth: int
    steps: Positions | None = field(default=None, compare=False)
    """Where the iterations or pages start, and where the last one ends."""
    run: RunKind | None = None
    """That of the run which it is, or is in."""

    @property
    def count(self) -> int:
        return 1 if self.steps is None else len(self.steps) - 1

    def step_at(self, position: int) -> int:
        return 0 if self.steps is None else int(self.steps.searchsorted(position, "right")) - 1


class _Level(NamedTuple):
    edges: Positions
    scopes: NDArray[np.int32]
    loops: dict[int, Positions]
    runs: dict[int, RunKind]


class Outline(Dataflow):
    """How the ops that are drawn nest. It does not keep their recording alive."""

    folds_runs = True

    def __init__(self, table: Columns, overlay: bool, growing: bool) -> None:
        super().__init__(table, overlay)
        self.growing = growing
        guests = np.flatnonzero(self.host != np.arange(self.size))
        at = self.position[self.host[guests]]
        guests, at = guests[at >= 0], at[at >= 0]
        count = len(self.nodes)
        totals = [
            table.duration[self.nodes],
            allocated(table)[self.nodes],
            np.bincount(at, minlength=count),
            np.bincount(at, table.duration[guests], count),
        ]
        self._running = np.pad(np.cumsum(totals, axis=1), [(0, 0), (1, 0)])
        backward = np.bincount(at[table.backward[guests]] + 1, minlength=count + 1)
        self._backward_before = backward.cumsum()
        self._levels: dict[tuple[int, int, int, bool], _Level] = {}
        self._runs = Runs(self)

    @cached_property
    def pass_starts(self) -> Positions:
        """For each backward pass, the first of its ops that differentiates another."""
        table = self.table
        steps = np.flatnonzero(table.backward & (table.forward >= 0))
        # A pass goes from later ops to earlier ones, past no op of the user's and no other seed.
        is_seed = (table.forward < 0) & (np.diff(table.input_starts) == 0)
        breaks = np.cumsum(~table.backward | is_seed)[steps]
        turns = np.diff(table.forward[steps], prepend=-1) > 0
        return steps[turns | (np.diff(breaks, prepend=-1) > 0)]

    @cached_property
    def scope_starts(self) -> Positions:
        """By scope, the position of the first op in it or in those inside it; else `size`."""
        first = first_in_scopes(self.table, self.nodes)
        return np.where(first < 0, self.size, first)

    @cached_property
    def scope_firsts(self) -> Positions:
        """By scope, its first node, whether or not that is drawn."""
        return first_in_scopes(self.table, np.arange(self.size))

    @cached_property
    def _scope_kinds(self) -> Positions:
        """By scope, a number that its like share: the label, but for a module's position."""
        table, kinds = self.table, dict[str, int]()
        either = [
            [kinds.setdefault(x, len(kinds)) for x in (label, without_position(label))]
            for label in table.labels
        ]
        which = self._is_layer.astype(int)
        found: Positions = np.array(either, int).reshape(-1, 2)[table.scope_label, which]
        return found

    @cached_property
    def _is_layer(self) -> NDArray[np.bool]:
        """By scope: whether it is a module's call, or stands for one inside a module."""
        table, modules = self.table, self.module_of[:-1]
        listed = np.array([is_listed(label) for label in table.labels], bool)[table.scope_label]
        found: NDArray[np.bool] = (modules == np.arange(len(modules))) | (listed & (modules >= 0))
        return found

    def key(self, item: Item) -> str:
        """Names an item in a way that holds as the recording grows."""
        first = self.nodes[item.start]
        return f"op{first}" if item.kind == "op" else f"{item.kind}{first}-{item.depth}"

    def likeness(self, item: Item) -> tuple[str, int]:
        """What an item shares with its like in another iteration."""
        if item.kind == "composed":
            return item.kind, int(self._scope_kinds[item.scope])
        return item.kind, int(self.table.op[self.nodes[item.start]])

    def totals(self, item: Item) -> list[float]:
        """Its seconds and bytes, then the number and the seconds of the ops overlaid on it."""
        totals: list[float] = (self._running[:, item.stop] - self._running[:, item.start]).tolist()
        return totals

    def inputs_of(self, item: Item) -> NDArray[np.int32]:
        """Each use of a value that it does not make itself."""
        values = self.inputs[slice(*self.users.searchsorted([item.start, item.stop]))]
        return values[self.maker[values] < item.start]

    def results_of(self, item: Item) -> NDArray[np.int32]:
        """The values that it makes and that are used after it, or not at all."""
        values = self.outputs[slice(*self.makers.searchsorted([item.start, item.stop]))]
        last = self.last_user[values]
        return values[(last >= item.stop) | (last < 0)]

    def site_of(self, composed: Item) -> Site:
        return self.table.sites[int(self.table.scope_site[composed.scope])]

    def path_of(self, item: Item) -> str | None:
        """If it is the call of a module."""
        return self.table.scope_paths[item.scope] if item.kind == "composed" else None

    def labels_in(self, repeat: Item, step: int) -> list[str]:
        """Of the modules that one iteration calls directly."""
        assert repeat.steps is not None
        table = self.table
        start, stop = repeat.steps[step : step + 2].tolist()
        _, inner = self._parts(start, stop, repeat.scope)
        modules = (x for x in inner.tolist() if x != repeat.scope and self._is_layer[x])
        return [table.labels[table.scope_label[scope]] for scope in modules]

    def is_differentiated(self, item: Item) -> bool:
        """Whether an op of a backward pass is overlaid on it."""
        return bool(self._backward_before[item.stop] > self._backward_before[item.start])

    def locate(self, node: int | None, value: int | None) -> tuple[int | None, int | None]:
        """Of a node, or else a value: the position of the op to show, or the value of the leaf."""
        table = self.table
        if node is None and value is not None and 0 <= value < len(table.producer):
            node = int(table.producer[value])
        if node is None or not 0 <= node < self.size:
            return None, value
        if self.is_read[host := self.host[node]]:
            return None, int(table.outputs[table.output_starts[host]])
        return int(self.position[host]), None

    def first_user(self, value: int) -> int | None:
        """The position of the first op to use a value, or a read of it if it is a variable."""
        uses = np.flatnonzero((self.inputs == value) | (self.origin[self.inputs] == value))
        return int(self.users[uses[0]]) if len(uses) else None

    def roots(self, page: int) -> list[Item]:
        return self._items(0, len(self.nodes), -1, 0, page) if len(self.nodes) else []

    def children(self, item: Item, step: int, page: int) -> list[Item]:
        """Of a loop or of pages: one step, between an item each for those before and after it."""
        # Pages add no depth, so a box keeps its key when its siblings grow too many for one.
        scope, depth = item.scope, item.depth + (item.kind != "pages")
        if item.steps is None:
            return self._items(item.start, item.stop, scope, depth, page, item.run)
        start, stop = item.steps[step : step + 2].tolist()
        before = Item("rest", item.start, start, scope, depth, item.steps[: step + 1])
        after = Item("rest", stop, item.stop, scope, depth, item.steps[step + 1 :])
        items = [before, *self._items(start, stop, scope, depth, page, item.run), after]
        return [child for child in items if child.start < child.stop]

    def path_to(self, position: int, page: int) -> dict[str, int]:
        """The items to open, each with its step, to bring an op into sight."""
        path, items = {}, self.roots(page)
        while (item := next(x for x in items if x.start <= position < x.stop)).kind != "op":
            path[self.key(item)] = step = item.step_at(position)
            items = self.children(item, step, page)
        return path

    def path_to_blocks(self, page: int) -> dict[str, int]:
        """The modules to open so that a large model shows its parts, and is not just one box."""
        path, items = {}, self.roots(page)
        while parts := [x for x in items if x.kind == "repeat" or self.path_of(x) is not None]:
            sizes = [x.stop - x.start for x in parts]
            largest = parts[sizes.index(size := max(sizes))]
            if largest.kind == "repeat" or size < max(MIN_MODEL_OPS, MIN_MODEL_SHARE * sum(sizes)):
                break
            path[self.key(largest)] = 0
            items = self.children(largest, 0, page)
        return path

    def _items(
        self, start: int, stop: int, scope: int, depth: int, page: int, run: RunKind | None = None
    ) -> list[Item]:
        if (key := (start, stop, scope, run is None)) not in self._levels:
            level = self._level(start, stop, scope)
            folds_runs = run is None and self.folds_runs and len(self.table.scope_paths)
            self._levels[key] = self._with_runs(level, scope) if folds_runs else level
        edges, scopes, loops, runs = self._levels[key]
        if len(scopes) > page:
            steps = np.append(edges[:-1:page], stop)
            return [Item("pages", start, stop, scope, depth, steps, run)]
        spans = zip(edges[:-1].tolist(), edges[1:].tolist(), scopes.tolist(), strict=True)
        return [
            Item("run", first, end, scope, depth, run=runs[first])
            if first in runs
            else Item("repeat", first, end, scope, depth, loops[first], run)
            if first in loops
            else Item("op" if inner == scope else "composed", first, end, inner, depth, run=run)
            for first, end, inner in spans
        ]

    def _with_runs(self, level: _Level, scope: int) -> _Level:
        edges, scopes, loops, _ = level
        kept, runs = np.ones(len(edges), bool), {}
        is_op = (scopes == scope) & (np.diff(edges) == 1)
        for first, end, kind in self._runs.among(edges, is_op, scope):
            if end - first > 1 or kind == "initialisers":
                kept[first + 1 : end] = False
                runs[int(edges[first])] = kind
        return _Level(edges[kept], scopes[kept[:-1]], loops, runs)

    def _parts(self, start: int, stop: int, scope: int) -> tuple[Positions, NDArray[np.int32]]:
        """Of a run of ops: where each op or scope directly in `scope` starts, and its scope."""
        table = self.table
        inner = table.scope[self.nodes[start:stop]]
        deep = np.flatnonzero(inner != scope)
        while len(deep := deep[table.scope_parent[inner[deep]] != scope]):
            inner[deep] = table.scope_parent[inner[deep]]
        firsts = np.flatnonzero((inner == scope) | (np.diff(inner, prepend=-2) != 0))
        return firsts + start, inner[firsts]

    def _level(self, start: int, stop: int, scope: int) -> _Level:
        """Splits a run of ops into those directly in `scope`, the scopes in it, and their loops."""
        firsts, inner = self._parts(start, stop, scope)
        table, nodes = self.table, self.nodes[firsts]

        # Steps are alike if the same place in the code calls the same thing.
        what, where, nested = table.op[nodes], table.site[nodes], inner != scope
        what[nested] = len(table.ops) + self._scope_kinds[inner[nested]]
        where[nested] = table.scope_site[inner[nested]]
        edges = np.append(firsts, stop)
        kept, loops = np.ones(len(edges), bool), {}
        tokens = mix(mix(what) + mix(where + 1) * np.uint64(3))
        for steps in find_repeats(tokens, _continues(table, where), table.has_only_lines):
            if len(steps) > MIN_ITERATIONS or steps[-1] - steps[0] >= MIN_STEPS:
                kept[steps[0] + 1 : steps[-1]] = False
                loops[int(edges[steps[0]])] = edges[steps]
        return _Level(edges[kept], inner[kept[:-1]], loops, {})


def _continues(table: Columns, sites: NDArray[np.int32]) -> NDArray[np.bool]:
    """By step: whether the code ran straight on to it from the one before, with no jump back."""
    ahead = np.diff(table.site_offset[sites])
    continues = (np.diff(table.site_code[sites]) == 0) & (ahead >= 0)
    if table.has_only_lines:
        # A loop's head also lies ahead of a helper that ends its body, but it ran first.
        continues &= (ahead == 1) | (np.diff(first_seen(sites)) >= 0)
    return np.append(False, continues)
