"""A small framework over NumPy, with its adapter and its dialect.

Its ops have other names and operand orders than ours. Its `log` only writes to a logbook, its
`relu` is no activation, and nothing of it can be run again.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import workbench as wb
from workbench._adapters import dialects
from workbench._recording.builder import Builder
from workbench._recording.dialect import Dialect
from workbench._recording.dialect.ops import Meaning, OpInfo
from workbench._recording.dialect.wording import Api, Diagnosis, EscapeInfo, MissingGradients
from workbench._recording.rows import Source, Target


def _softmax(x, dim):
    return (grown := np.exp(x - x.max(dim, keepdims=True))) / grown.sum(dim, keepdims=True)


def _same(x):
    return x


def _passed(g, *_):
    return [g]


# By name: what it means, how it is computed, and its rule on the gradient, result and inputs.
ELEMENTWISE, LINEAR = {"derivative": "elementwise"}, {"derivative": "linear"}
OPS = {
    "fetch": ({"meaning": Meaning.READ, **LINEAR}, _same, _passed),
    "store": ({"meaning": Meaning.VIEW, "ends_pass": True, **LINEAR}, _same, _passed),
    "send": ({"meaning": Meaning.TRANSFER, **LINEAR}, _same, _passed),
    "log": ({"meaning": Meaning.VIEW, **LINEAR}, _same, _passed),
    "relu": ({"meaning": Meaning.VIEW, **LINEAR}, _same, _passed),
    "freeze": ({"meaning": Meaning.DETACH, "derivative": "none"}, _same, lambda *_: [None]),
    "descend": ({"meaning": Meaning.UPDATE, "derivative": "none"}, np.subtract, None),
    "ln": ({"meaning": Meaning.LOG, **ELEMENTWISE}, np.log, lambda g, y, x: [g / x]),
    "root": ({"meaning": Meaning.SQRT, **ELEMENTWISE}, np.sqrt, lambda g, y, x: [g / 2 / y]),
    "grow": ({"meaning": Meaning.EXP, **ELEMENTWISE}, np.exp, lambda g, y, x: [g * y]),
    "plus": ({"meaning": Meaning.ADD, **ELEMENTWISE}, np.add, lambda g, *_: [g, g]),
    "into": (
        {"meaning": Meaning.DIVIDE, "roles": ("divisor", "x"), **ELEMENTWISE},
        lambda divisor, x: x / divisor,
        lambda g, y, divisor, x: [-g * y / divisor, g / divisor],
    ),
    "pick": (
        {"meaning": Meaning.WHERE, "roles": ("y", "x", "condition"), **ELEMENTWISE},
        lambda y, x, condition: np.where(condition, x, y),
        lambda g, _, y, x, condition: [g * ~condition, g * condition, None],
    ),
    "ramp": (
        {"meaning": Meaning.RELU, **ELEMENTWISE},
        lambda x: np.maximum(x, 0),
        lambda g, y, x: [g * (x > 0)],
    ),
    "affine": (
        {"meaning": Meaning.MATMUL, "roles": ("bias", "y", "x"), "derivative": "other"},
        lambda bias, w, x: x @ w + bias,
        lambda g, y, bias, w, x: [g.sum(0), x.T @ g, g @ w.T],
    ),
    "normalize": (
        {"meaning": Meaning.SOFTMAX, "axis": "dim", "derivative": "other"},
        _softmax,
        lambda g, y, x, dim: [y * (g - (g * y).sum(dim, keepdims=True))],
    ),
    "total": ({"meaning": Meaning.SUM, **LINEAR}, np.sum, lambda g, y, x: [np.full_like(x, g)]),
}


class ToyDialect(Dialect):
    namespaces = ("toy",)
    library_folders = (str(Path(__file__).parent),)
    api = Api(*(f"toy.{name}" for name in Api._fields))._replace(
        parameter="Weight", upload='toy.array(data, on="{device}")', move="send"
    )
    missing_gradients = MissingGradients(
        *(Diagnosis(f"Toy finds {{it}} {x}.", "Ask toy.") for x in MissingGradients._fields)
    )

    def describe(self, name):
        known = name.startswith("toy.") and OPS.get(name.removeprefix("toy."))
        return OpInfo(name, **known[0]) if known else OpInfo(name)

    def describe_escape(self, how):
        return EscapeInfo(Diagnosis("It was unwrapped.", "Keep the toy array."))


dialects.register(ToyDialect())


@dataclass(eq=False)
class Array:
    data: np.ndarray
    id: int
    device: str = "cpu:0"


class Toy:
    """Runs ops, as its methods, and records them."""

    def __init__(self, builder=None):
        self.builder = builder or Builder.new()
        self._tape, self._weights = [], {}

    def array(self, data, name=None, role="constant", device="cpu:0"):
        data = np.asarray(data, bool if np.asarray(data).dtype == bool else np.float32)
        id = self.builder.add_value(data.shape, data.dtype.name, device, name, role)
        if role != "variable":
            self._keep("value", id, data)
        return Array(data, id, device)

    def weight(self, data, name):
        self._weights[weight := self.array(data, name, "variable")] = name
        return self.fetch(weight)

    def __getattr__(self, op):
        def run(*inputs, to=None, module=None, **attrs):
            with np.errstate(all="ignore"):
                data = OPS[op][1](*(x.data for x in inputs), **attrs)
            result = self.array(data, role="computed", device=to or inputs[0].device)
            ids, start = [x.id for x in inputs], 1000 * result.id
            fields = {"device": result.device, "start_ns": start, "duration_ns": 500}
            fields["scope"] = module and self.builder.add_scope(module)
            node = self.builder.add_node(f"toy.{op}", ids, [result.id], attrs, **fields)
            if to:
                route = inputs[0].device, to, data.nbytes, "requested"
                self.builder.add_transfer(*route, start, 500, ids[0], node, None, ids[0])
            self._tape.append((node, OPS[op][2], inputs, attrs, result))
            return result

        return run

    def unwrap(self, x):
        self.builder.add_escape(x.id, "unwrap()")
        return x.data

    def backward(self, loss):
        """Of the ops since the last pass, for the weights that they read."""
        gradients, needed = {loss: np.ones_like(loss.data)}, set(self._weights)
        for *_, inputs, _, result in self._tape:
            needed |= {result} if needed.intersection(inputs) else set()
        for node, rule, inputs, attrs, result in reversed(self._tape):
            if result not in gradients:
                continue
            with np.errstate(all="ignore"):
                terms = rule(gradients[result], result.data, *(x.data for x in inputs), **attrs)
            self.builder.add_node("toy.rule", [], [], phase="backward", forward=node)
            for x, term in zip(inputs, terms, strict=True):
                if term is not None and x in needed:
                    gradients[x] = gradients.get(x, 0) + term
        for x, gradient in gradients.items():
            self._keep("gradient", x.id, gradient)
        self.builder.add_node("toy.store", [], [], phase="backward")
        sources = [
            Source(x.id, "connected" if x in gradients else "unconnected", name)
            for x, name in self._weights.items()
        ]
        self.builder.add_request([Target(loss.id, False)], sources)
        self._tape, self._weights = [], {}

    def finish(self):
        return self.builder.finish()

    def _keep(self, part, id, data):
        self.builder.keep(part, id, wb.asarray(np.asarray(data)))
