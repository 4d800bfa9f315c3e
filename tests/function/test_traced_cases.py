"""The case table, traced."""

import numpy as np
import pytest
import test_ops as table
from cases import CASES
from numpy.testing import assert_array_equal

import workbench as wb
from workbench._base import trees

# Their elements decide a shape on the way, or whether to raise. The manual lists them.
NEED_ELEMENTS = {"nonzero", "isin", "linalg.matrix_rank", "nn.one_hot"}
NEED_ELEMENTS |= {f"unique_{what}" for what in ("all", "counts", "inverse", "values")}


def calls_of(name):
    dtypes = CASES[name].dtypes
    dtype = next((x for x in ("float32", "int32") if x in dtypes), dtypes[0])
    op, as_tuple = table.OPS[name], table.as_tuple  # Or each trace would guard the whole table.
    for arrays, attributes in table.prepared(name, dtype):
        operands = table.tree_map(wb.asarray, arrays)

        def run(*operands, attributes=attributes):
            return as_tuple(op(*operands, **attributes))

        yield run, operands


def assert_same(f, traced, operands):
    wb.random.seed(0)
    expected = f(*operands)
    wb.random.seed(0)
    for found, wanted in zip(traced(*operands), expected, strict=True):
        assert_array_equal(found, wanted, strict=True)


def with_gradients(f):
    def both(*operands):
        sources = [x for x in trees.leaves(operands) if getattr(x, "dtype", None) == "float32"]
        with wb.GradientTape() as tape:
            tape.watch(sources)
            results = list(f(*operands))
        seeds = [np.cos(np.arange(y.size)).reshape(y.shape) for y in results]
        return [*results, *tape.gradient(results, sources, seeds, unconnected="zero")]

    return both


@pytest.mark.parametrize("name", sorted(NEED_ELEMENTS))
def test_what_needs_elements_says_so(name):
    with pytest.raises(TypeError, match="needs the elements of a traced value"):
        [wb.function(f)(*operands) for f, operands in calls_of(name)]


@pytest.mark.parametrize("name", [name for name in CASES if name not in NEED_ELEMENTS])
def test_values_and_gradients_have_the_same_bits(name):
    for f, operands in calls_of(name):
        assert_same(with_gradients(f), wb.function(with_gradients(f)), operands)
        assert_same(with_gradients(f), with_gradients(wb.function(f)), operands)


@pytest.mark.parametrize("name", [name for name in CASES if name not in NEED_ELEMENTS])
@pytest.mark.parametrize(
    "loosen",
    [
        lambda shape: (None, *shape[1:])[: len(shape)],
        lambda shape: (None,) * len(shape),
        lambda _: None,
    ],
    ids=["first", "all", "rank"],
)
def test_unknown_sizes_never_give_a_wrong_shape_or_value(name, loosen):
    def spec(x):
        return wb.TensorSpec(loosen(x.shape), x.dtype) if isinstance(x, wb.Tensor) else None

    for f, operands in calls_of(name):
        leaves = trees.leaves(operands)
        signature = trees.rebuild(operands, map(spec, leaves))
        assert_same(f, wb.function(f, signature=signature), operands)
        try:
            graph = wb.function(f).graph(*trees.rebuild(operands, [spec(x) or x for x in leaves]))
        except (TypeError, ValueError, IndexError):
            continue  # It needs a size, and the call above was traced for its own.
        for output, y in zip(graph.outputs, f(*operands), strict=True):
            if (shape := graph.values[output].shape) is not None:
                assert all(size in (None, real) for size, real in zip(shape, y.shape, strict=True))
