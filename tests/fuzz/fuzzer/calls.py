"""Trials of the public functions and classes, and of whatever they return."""

import inspect
import math

import numpy as np
from cases import CASES
from cases.spec import Data

import workbench as wb
from fuzzer import surface
from fuzzer.arguments import Arguments

FUNCTIONS = {name: surface.parameters(function) for name, function in surface.public()}

# A sound object of each class, so that its methods are tried however seldom random arguments
# make one. The layers need none: small integers make them.
SAMPLES = [
    "V((2, 3))",
    "layer()",
    "pair()",
    "tape()",
    "recording()",
    "recording().nodes",
    "graph()",
    "graph().nodes[0]",
    "wb.CustomDevice()",
    "wb.ForwardAccumulator(T((3,)), T((3,)))",
    "wb.TensorQueue(2)",
    "wb.events.subscribe(capacity=4)",
    "wb.explain(recording())",
    "wb.explain(recording())[0]",
    "wb.float32",
    "wb.function(total)",
    "wb.metrics.Counter('fuzz_count', labels=['a'])",
    "wb.metrics.Gauge('fuzz_level')",
    "wb.metrics.Histogram('fuzz_spread')",
    "wb.monitor(layer())",
    "wb.nn.ModuleList([layer()])",
    "wb.nn.MultiheadAttention(3, 1)",
    "wb.optim.Adam([V((2, 3))])",
    "wb.optim.AdamW([V((3,))])",
    "wb.optim.SGD([V((2, 3))], lr=0.1, momentum=0.9)",
]
MODES = {"{}": 70, "backward(lambda: {})": 12, "forward(lambda: {})": 5, "traced(lambda: {})": 2}
MODES |= {"recorded(lambda: {})": 3, "queued(lambda: {})": 3}
MODES |= {"placed('cpu:1', lambda: {})": 3, "placed(pair(), lambda: {})": 2}
_MODES = [mode for mode, weight in MODES.items() for _ in range(weight)]
# Each takes milliseconds, where the rest take microseconds.
_SLOW = ("wb.explore", "wb.show", "wb.check_grad", "wb.onnx.", "wb.save", "wb.explain")
_NAMES = [name for name in FUNCTIONS for _ in range(1 if name.startswith(_SLOW) else 4)]


def _literal(value):
    return f"np.array({value.tolist()})" if isinstance(value, np.ndarray) else repr(value)


def _source_of(spec, dtype):
    if isinstance(spec, list):
        return f"[{', '.join(_source_of(item, dtype) for item in spec)}]"
    if callable(spec):
        spec = spec("float64", np.random.default_rng(0))
        spec = Data(spec.shape, dtype=None if spec.dtype == float else spec.dtype.name)
    if isinstance(spec, tuple):
        spec = Data(spec)
    if not isinstance(spec, Data):
        return _literal(spec)
    if math.prod(spec.shape) > 500:
        raise OverflowError
    return f"T({spec.shape}, {repr(spec.dtype) if spec.dtype else dtype})"


def _sound_calls():
    """The case table's, for ops that random arguments seldom satisfy."""
    for name, case in CASES.items():
        for path in {f"wb.{name}", f"wb.nn.{name}"} & FUNCTIONS.keys():
            for call in case.calls:
                try:
                    given = [("", _source_of(spec, "DTYPE")) for spec in call.operands]
                except OverflowError:
                    continue
                for key, value in call.attributes.items():
                    given.append((f"{key}=", "DTYPE" if value is ... else _literal(value)))
                yield path, given


_SOUND = sorted(_sound_calls())


def _spoiled(arguments):
    """A sound call with one argument changed."""
    name, given = arguments.pick(_SOUND)
    changed = arguments.rng.randrange(len(given) + 1)
    parts = [
        key + (arguments.of("sizes" if key else "tensor") if at == changed else source)
        for at, (key, source) in enumerate(given)
    ]
    return f"{name}({', '.join(parts)})".replace("DTYPE", repr(arguments.dtype))


def _use_of(source, thing, arguments):
    """Something that a program might do next with `thing`."""
    if isinstance(thing, wb.Tensor) and source == "_":
        return arguments.pick(["repr(_)", "_.numpy()", "_.sum()", "np.add(_, _)", "np.sin(_)"])
    if callable(thing) and (not surface.members(type(thing)) or arguments.chance(0.6)):
        signature = getattr(thing, "forward", thing)
        return surface.call_of(source, surface.parameters(signature), arguments)
    if hasattr(thing, "__enter__") and arguments.chance(0.3):
        return f"entered({source})"
    if not (names := surface.members(type(thing))):
        return None
    return _member_of(source, thing, arguments.pick(names), arguments)


def _member_of(source, thing, name, arguments):
    member = inspect.getattr_static(thing, name, None)
    if isinstance(member, property) and member.fset and arguments.chance(0.5):
        return f"setattr({source}, {name!r}, {arguments.anything()})"
    if inspect.isdatadescriptor(member) or not callable(getattr(type(thing), name, None)):
        return f"{source}.{name}"
    return surface.call_of(f"{source}.{name}", surface.parameters(getattr(thing, name)), arguments)


_TENSOR = wb.ones(())


def trial(rng, run):
    arguments = Arguments(rng)
    mode, roll = arguments.pick(_MODES), rng.random()
    if roll < 0.04:
        result = run(arguments.pick(SAMPLES))
    elif roll < 0.25:
        name = arguments.pick(surface.members(wb.Tensor))
        result = run(mode.format(_member_of(arguments.tensor(), _TENSOR, name, arguments)))
    elif roll < 0.45:
        result = run(mode.format(_spoiled(arguments)))
    else:
        name = arguments.pick(_NAMES)
        result = run(mode.format(surface.call_of(name, FUNCTIONS[name], arguments)))
    for _ in range(2):
        is_tensor = type(result) is wb.Tensor
        if is_tensor and arguments.chance(0.8):
            return
        if isinstance(result, wb.Variable):
            source = _member_of(
                "_", result, arguments.pick(surface.members(wb.Variable)), arguments
            )
        else:
            source = _use_of("_", result, arguments)
        if source is None:
            return
        result = run(source)
