"""Drives every op from the case table."""

import numpy as np
import pytest
from op_cases import CASES, Data

import workbench as wb
from workbench import _core, _tree

TOLERANCE = {"float32": 2e-6, "float64": 1e-13}
SMALL = 100  # Elements; finite differences take a call per element.


def draw(spec, dtype, rng):
    if isinstance(spec, list):
        return [draw(item, dtype, rng) for item in spec]
    if isinstance(spec, np.ndarray):
        return spec
    spec = spec if isinstance(spec, Data) else Data(spec)
    dtype = spec.dtype or dtype
    if dtype == "bool":
        return np.asarray(rng.random(spec.shape) < 0.7)
    values = np.asarray(rng.uniform(spec.low, spec.high, spec.shape))
    return np.asarray(values if dtype.startswith("float") else np.floor(values), dtype)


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
    return _tree.rebuild(tree, map(function, _tree.leaves(tree)))


def prepared(name, dtype):
    """Each call of a row, as NumPy operands and attributes."""
    rng = np.random.default_rng(0)
    for call in CASES[name].calls:
        attributes = {k: dtype if v is ... else v for k, v in call.attributes.items()}
        yield [draw(spec, dtype, rng) for spec in call.operands], attributes


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def widened(tensor):
    array = tensor.numpy()
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def test_every_op_has_a_row():
    assert CASES.keys() == _core.ops.keys()


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name, case in CASES.items() for dtype in case.dtypes]
)
def test_values(name, dtype, instruction_set):
    case = CASES[name]
    for arrays, attributes in prepared(name, dtype):
        for layout, lay_out in LAYOUTS.items():
            operands = tree_map(lay_out, arrays)
            with np.errstate(divide="ignore"):
                expected = case.reference(*tree_map(widened, operands), **attributes)
            results = _core.ops[name](*operands, **attributes)
            where = f"{layout} {tree_map(np.shape, arrays)} {attributes}"
            for result, wanted in zip(as_tuple(results), as_tuple(expected), strict=True):
                assert result.shape == np.shape(wanted), where
                assert case.gives == "several" or result.dtype == (case.gives or dtype), where
                tolerance = TOLERANCE.get(result.dtype.name, 0)
                np.testing.assert_allclose(
                    result.numpy(), wanted, rtol=tolerance, atol=tolerance / 2, err_msg=where
                )


DIFFERENTIABLE = [name for name in CASES if _core.ops[name]._descriptor["derivative"] != "none"]


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_to_second_order(name, layout):
    checked = 0
    for arrays, attributes in prepared(name, "float64"):
        if any(array.size > SMALL for array in _tree.leaves(arrays)):
            continue

        def f(*operands, attributes=attributes):
            if layout == "transposed":
                operands = tree_map(lambda x: wb.asarray(x).T.copy().T, operands)
            # Squared, so that a linear op's rule is itself differentiated at a non-zero seed.
            return tree_map(wb.square, _core.ops[name](*operands, **attributes))

        checked += wb.check_grad(f, *arrays, order=2)
    assert checked > 0


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_float32_gradients_follow_float64(name, instruction_set):
    for arrays, attributes in prepared(name, "float32"):
        found = []
        for dtype in ("float32", "float64"):
            operands = tree_map(
                lambda a, t=dtype: wb.asarray(a, t if a.dtype.kind == "f" else None), arrays
            )
            sources = [x for x in _tree.leaves(operands) if x.dtype == dtype]
            with wb.GradientTape(budget=0) as tape:
                tape.watch(sources)
                result = _core.ops[name](*operands, **attributes)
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


@pytest.mark.parametrize("name", [name for name in CASES if has_shape_rule(name)])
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
    dtype = (
        "bool" if name.startswith("logical") or name in ("any", "all") else CASES[name].dtypes[0]
    )
    for arrays, attributes in prepared(name, dtype):
        types = [(forget(array.shape), array.dtype) for array in _tree.leaves(arrays)]
        values = [attributes.get(key, False) for key, _ in op._descriptor["attributes"]]
        inferred = _core.infer(name, types, values)
        for (shape, kind), result in zip(
            inferred, as_tuple(op(*arrays, **attributes)), strict=True
        ):
            assert kind == result.dtype
            if [known for known, _ in types] == [array.shape for array in _tree.leaves(arrays)]:
                assert shape == result.shape
            elif shape is not None:
                assert all(a in (None, b) for a, b in zip(shape, result.shape, strict=True))


def test_shape_rules_keep_what_is_known():
    def shape_of(name, *shapes, attributes=()):
        return _core.infer(name, [(s, "float32") for s in shapes], list(attributes))[0][0]

    assert shape_of("add", (None, 1), (4, 3)) == (4, 3)
    assert shape_of("matmul", (None, 64), (None, 10)) == (None, 10)
    assert shape_of("sum", None, attributes=(None, False)) == ()
    assert shape_of("reshape", (None, 8), attributes=[(-1, 2)]) == (None, 2)
    with pytest.raises(ValueError, match=r"\(None, 64\) by \(128, 10\)"):
        shape_of("matmul", (None, 64), (128, 10))
