"""Drives every op from the case table."""

import numpy as np
import pytest
from cases import CASES
from cases.spec import ALL, Data

import workbench as wb
from workbench import _core
from workbench._base import trees
from workbench._function.specs import spec_of
from workbench._function.tracing import record
from workbench._tensor import op_table

TOLERANCE = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2e-6, "float64": 1e-13}
TOLERANCE |= {"complex64": 2e-6, "complex128": 1e-13}
SMALL = 100  # Elements; finite differences take a call per element.


def public_name(function):
    package = function.__module__.split(".")[1]
    if function.__name__ == "vector_norm":  # It lives beside `Tensor.norm`, which needs it.
        package = "linalg"
    return function.__name__ if package.startswith("_") else f"{package}.{function.__name__}"


OPS = _core.ops | {public_name(function): function for function in op_table.composed}


def draw(spec, dtype, rng):
    if isinstance(spec, list):
        return [draw(item, dtype, rng) for item in spec]
    if callable(spec):
        return spec(dtype, rng)
    if not isinstance(spec, Data | tuple):
        return spec
    spec = spec if isinstance(spec, Data) else Data(spec)
    dtype = spec.dtype or dtype
    if dtype == "bool":
        return np.asarray(rng.random(spec.shape) < 0.7)
    low = max(spec.low, 0) if dtype.startswith("u") else spec.low
    values = np.asarray(rng.uniform(low, spec.high, spec.shape))
    if dtype.startswith("complex"):  # Off the real axis, where the branch cuts are.
        values = values + 1j * rng.uniform(0.2, 0.7, spec.shape)
    return np.asarray(
        np.floor(values) if "int" in dtype else values, _core.numpy_dtype(getattr(wb, dtype))
    )


def strided(array):
    """Every other element of a larger buffer, backwards."""
    wider = np.flip(np.stack([array, array], axis=-1))
    return wb.asarray(wider)[(*[slice(None, None, -1)] * array.ndim, 1)]


def broadcast(array):
    """The first row repeated, with a stride of zero."""
    return wb.broadcast_to(wb.asarray(array[:1] if array.ndim else array), array.shape)


LAYOUTS = {
    "contiguous": wb.asarray,
    "strided": strided,
    "transposed": lambda array: wb.asarray(array.T).T,
    "broadcast": broadcast,
}


def tree_map(function, tree):
    """Leaves alone what is not an array, such as the subscripts of `einsum`."""
    return trees.rebuild(
        tree, (function(x) if hasattr(x, "shape") else x for x in trees.leaves(tree))
    )


def prepared(name, dtype):
    """Each call of a row, as NumPy operands and attributes."""
    rng = np.random.default_rng(0)
    for call in CASES[name].calls:
        attributes = {k: dtype if v is ... else v for k, v in call.attributes.items()}
        yield [draw(spec, dtype, rng) for spec in call.operands], attributes


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def widened(tensor):
    return tensor.astype(
        {"f": "float64", "c": "complex128"}.get(tensor.dtype._kind, tensor.dtype)
    ).numpy()


def test_every_op_has_a_row():
    assert CASES.keys() == OPS.keys()
    assert len(OPS) == len(_core.ops) + len(op_table.composed)


def rows(dtypes):
    return [
        (name, dtype) for name, case in CASES.items() for dtype in case.dtypes if dtype in dtypes
    ]


# Only these are built more than once.
TUNED = ("float32", "float64")


@pytest.mark.parametrize(("name", "dtype"), rows(TUNED))
def test_values_on_each_instruction_set(name, dtype, instruction_set):
    test_values(name, dtype)


@pytest.mark.parametrize(("name", "dtype"), rows(set(ALL) - set(TUNED)))
def test_values(name, dtype):
    case = CASES[name]
    gives = case.gives(dtype) if callable(case.gives) else case.gives or dtype
    for arrays, attributes in prepared(name, dtype):
        for layout, lay_out in LAYOUTS.items():
            # Repeating a row would spoil an operand that was made to have a structure.
            if layout == "broadcast" and any(callable(x) for c in case.calls for x in c.operands):
                continue
            operands = tree_map(lay_out, arrays)
            with np.errstate(divide="ignore"):
                expected = case.reference(*tree_map(widened, operands), **attributes)
            results = OPS[name](*operands, **attributes)
            where = f"{layout} {tree_map(np.shape, arrays)} {attributes}"
            for result, wanted in zip(as_tuple(results), as_tuple(expected), strict=True):
                assert result.shape == np.shape(wanted), where
                assert gives == "several" or result.dtype == gives, where
                if result.dtype == "float16":  # What overflows must do so on both sides.
                    wanted = np.where(np.abs(wanted) >= 65520, np.copysign(np.inf, wanted), wanted)
                tolerance = case.slack * TOLERANCE.get(result.dtype.name, 0)
                np.testing.assert_allclose(
                    widened(result), wanted, rtol=tolerance, atol=tolerance / 2, err_msg=where
                )


def is_differentiable(name):
    if name in _core.ops:
        return _core.ops[name]._descriptor["derivative"] != "none"
    return CASES[name].differentiable


def differentiable(dtypes):
    return [(name, dtype) for name, dtype in rows(dtypes) if is_differentiable(name)]


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize(("name", "dtype"), differentiable(["float64", "complex128"]))
def test_derivatives_to_second_order_in_every_mix_of_modes(name, dtype, layout):
    checked = 0
    for arrays, attributes in prepared(name, dtype):
        if any(np.size(array) > SMALL for array in trees.leaves(arrays)):
            continue

        def f(*operands, attributes=attributes):
            if layout == "transposed":
                operands = tree_map(lambda x: wb.asarray(x).T.copy().T, operands)
            # Squared, so that a linear op's rule is itself differentiated at a non-zero seed.
            return tree_map(wb.square, OPS[name](*operands, **attributes))

        checked += wb.check_grad(f, *arrays, order=2, modes=("reverse", "forward"))
    assert checked > 0


@pytest.mark.parametrize(("name", "dtype"), differentiable(["float32"]))
def test_float32_gradients_follow_float64(name, dtype, instruction_set):
    for arrays, attributes in prepared(name, dtype):
        found = []
        for width in ("float32", "float64"):
            operands = tree_map(
                lambda a, t=width: wb.asarray(a, t if a.dtype.kind == "f" else None), arrays
            )
            sources = [x for x in trees.leaves(operands) if getattr(x, "dtype", None) == width]
            with wb.GradientTape(budget=0) as tape:
                tape.watch(sources)
                result = OPS[name](*operands, **attributes)
            seeds = tree_map(lambda y: np.cos(np.arange(y.size)).reshape(y.shape), result)
            gradients = tape.gradient(result, sources, seeds, unconnected="zero")
            assert [(g.shape, g.dtype) for g in gradients] == [(x.shape, x.dtype) for x in sources]
            found.append(gradients)
        for single, double in zip(*found, strict=True):
            scale = np.abs(double.numpy()).max(initial=1)
            np.testing.assert_allclose(single.numpy(), double.numpy(), atol=2e-4 * scale)


def has_shape_rule(name):
    # The number of outputs of these two depends on the sizes or the rank.
    composed = _core.ops[name]._descriptor["derivative"] == "composed"
    return not composed and name not in ("unstack", "nonzero")


def traced_types(op, operands, attributes):
    """What the op gives in a trace, for a nest of tensors that have only a type."""

    def work(symbols):
        results = op(*trees.rebuild(operands, symbols), **attributes)
        return [], [spec_of(result) for result in as_tuple(results)]

    return record(work, trees.leaves(operands))[1]


@pytest.mark.parametrize("name", [name for name in _core.ops if has_shape_rule(name)])
@pytest.mark.parametrize(
    "forget",
    [
        pytest.param(lambda shape: shape, id="nothing"),
        pytest.param(lambda shape: (None, *shape[1:]) if shape else (), id="first size"),
        pytest.param(lambda shape: (None,) * len(shape), id="sizes"),
        pytest.param(lambda shape: None, id="rank"),
    ],
)
def test_shape_rules_accept_the_unknown(name, forget):
    op = _core.ops[name]
    takes_bool = name.startswith("logical") or name in ("any", "all")
    dtype = "bool" if takes_bool else CASES[name].dtypes[0]
    for arrays, attributes in prepared(name, dtype):
        types = [(forget(array.shape), array.dtype) for array in trees.leaves(arrays)]
        operands = trees.rebuild(arrays, [_core.abstract_tensor(*given, None) for given in types])
        inferred = traced_types(op, operands, attributes)
        for (shape, kind), result in zip(
            inferred, as_tuple(op(*arrays, **attributes)), strict=True
        ):
            assert kind == result.dtype
            if [known for known, _ in types] == [array.shape for array in trees.leaves(arrays)]:
                assert shape == result.shape
            elif shape is not None:
                assert all(a in (None, b) for a, b in zip(shape, result.shape, strict=True))


def test_shape_rules_keep_what_is_known():
    def shape_of(name, *shapes, attributes=()):
        op = _core.ops[name]
        keys = [key for key, _ in op._descriptor["attributes"]]
        operands = [_core.abstract_tensor(shape, "float32", None) for shape in shapes]
        return traced_types(op, operands, dict(zip(keys, attributes, strict=True)))[0].shape

    assert shape_of("add", (None, 1), (4, 3)) == (4, 3)
    assert shape_of("matmul", (None, 64), (None, 10)) == (None, 10)
    assert shape_of("sum", None, attributes=(None, False)) == ()
    assert shape_of("reshape", (None, 8), attributes=[(-1, 2)]) == (None, 2)
    with pytest.raises(ValueError, match=r"\(None, 64\) by \(128, 10\)"):
        shape_of("matmul", (None, 64), (128, 10))
