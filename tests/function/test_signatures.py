import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb
from workbench import nn

ROWS = wb.TensorSpec((None, 3), wb.float32)


def rows(count):
    return wb.asarray(np.cos(np.arange(count * 3, dtype="float32")).reshape(count, 3))


def result_shapes(f, *specs):
    graph = wb.function(f).graph(*specs)
    return [graph.values[output].shape for output in graph.outputs]


def test_shapes_are_inferred_as_far_as_they_can_be():
    def f(x):
        y = wb.tanh(x @ wb.ones((3, 5)))
        return y, y.mean(0), y.T, wb.concat([x, y], axis=1), y[:, 1:], y.reshape(-1)

    assert result_shapes(f, ROWS) == [(None, 5), (5,), (5, None), (None, 8), (None, 4), (None,)]
    anything = wb.TensorSpec(None, wb.float32)
    assert result_shapes(lambda x: (x * 2, x.sum()), anything) == [None, ()]


def test_a_mismatch_is_found_without_running_anything():
    with pytest.raises(ValueError, match=r"matmul.*\(None, 3\).*\(4, 2\)"):
        result_shapes(lambda x: x @ wb.ones((4, 2)), ROWS)


def test_one_trace_serves_every_size():
    model = nn.Sequential(nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 2))

    def f(x, scale):
        y = model(x) * scale
        return y.softmax() - y.mean(0), y[-1]

    traced = wb.function(f, signature=[ROWS])
    for count in range(1, 12):
        for found, expected in zip(
            traced(rows(count), count / 2), f(rows(count), count / 2), strict=True
        ):
            assert_array_equal(found, expected)
    assert traced.trace_count == 1


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x / len(x),
        lambda x: x if x.shape[0] == 1 else -x,
        lambda x: x.reshape(x.size),
        wb.grad(lambda x: (x * x).mean()),
        lambda x: wb.cond(x.sum() > 0, lambda: x, lambda: -x),
    ],
)
def test_a_function_that_needs_the_sizes_is_traced_for_each(f):
    traced = wb.function(f, signature=[ROWS])
    for count in (1, 2, 4):
        assert_array_equal(traced(rows(count)), f(rows(count)))


def test_arguments_are_converted_or_refused():
    f = wb.function(
        lambda tree, x: tree["a"] + x, signature=[{"a": ROWS}, wb.TensorSpec((), "float32")]
    )
    assert f({"a": [[1, 2, 3]]}, x=1).tolist() == [[2, 3, 4]]
    with pytest.raises(TypeError, match=r"asks for float32 \(None, 3\), but .* float32 \(3,\)"):
        f({"a": wb.ones(3)}, 1)
    with pytest.raises(TypeError, match="do not fit the signature"):
        f({"b": rows(1)}, 1)
    with pytest.raises(TypeError, match="holds TensorSpec and None"):
        wb.function(abs, signature=[(2, 3)])


def test_a_size_that_is_returned_is_the_real_one():
    f = wb.function(lambda x: x.shape, signature=[wb.TensorSpec((None, 3), wb.float32)])
    assert [f(wb.ones((n, 3))) for n in (2, 5)] == [(2, 3), (5, 3)]
