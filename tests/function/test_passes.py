import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb

ODD = wb.asarray([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5])


def ops(f, *args, passes=None):
    return [node.op for node in wb.function(f, passes=passes).graph(*args).nodes]


def bits(x):
    return x.dtype, x.shape, np.where(np.isnan(x.numpy()), 7, x.numpy()).tobytes()


def test_each_pass_alone():
    assert ops(lambda x: x * wb.exp(wb.arange(6.0)), ODD, passes=["fold"]) == ["multiply"]
    assert ops(lambda x: (x + 2) * (x + 2), ODD, passes=["cse"]) == ["add", "multiply"]
    assert ops(lambda x: wb.exp(wb.negative(-x) * 1 - 0), ODD, passes=["simplify", "dead"]) == [
        "exp"
    ]
    assert ops(lambda x: [wb.exp(x), wb.log(x)][1], ODD, passes=["dead"]) == ["log"]
    assert ops(lambda x: wb.exp(x * 2).sum(), ODD, passes=["fuse"]) == ["fused"]


def test_switches():
    assert wb.function(abs).passes == ("fold", "simplify", "cse", "dead", "fuse", "plan")
    assert "fuse" not in wb.function(abs, passes={"fuse": False}).passes
    with pytest.raises(ValueError, match=r"no pass named 'fusion'; there are .*fuse"):
        wb.function(abs, passes=["fusion"])


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * 0,
        lambda x: x - x,
        lambda x: x / x,
        lambda x: x + 0,
        lambda x: 0 - x,
        lambda x: x - (-0.0),
        lambda x: 1 / (x * 0.0) + 1 / (x * -0.0),
        lambda x: wb.exp(wb.log(x)),
        lambda x: wb.imag(x.astype("complex64") * 1),
        lambda x: x.astype("float16").astype("float32") * 1,
        lambda x: x * wb.ones((2, 1)),
        lambda x: x.reshape(1, 2, 3).permute_dims((2, 0, 1)).permute_dims((0, -1, 1)),
    ],
)
def test_nan_infinity_and_signed_zero_behave_as_in_eager_mode(f):
    assert bits(wb.function(f)(ODD)) == bits(f(ODD))


def test_side_effects_and_kept_nodes_survive():
    seen, v = [], wb.Variable(0.0)
    note = wb.register_op("note_for_passes", lambda x: seen.append(float(x)) or x)

    def f(x):
        wb.keep(wb.exp(x * 1) * 1)
        note(wb.asarray(1.0)), note(wb.asarray(1.0))
        v.assign(x[5])

    traced = wb.function(f)
    assert ops(f, ODD)[:2] == ["exp", "multiply"]
    seen.clear()
    traced(ODD), traced(ODD)
    assert (seen, float(v)) == ([1] * 4, 1.5)


def test_only_one_value_has_a_producer():
    graph = wb.function(wb.exp).graph(ODD)
    assert graph.producer(graph.outputs[0]).op == "exp"
    with pytest.raises(TypeError, match=r"'slice' .* integer"):
        graph.producer(slice(None))


def test_a_fused_node_opens_to_its_ops_and_lines():
    def f(x):
        y = wb.tanh(x)
        return (y * y).sum()

    graph = wb.function(f).graph(ODD)
    assert [(part.op, part.source) for part in graph.parts(graph.nodes[0])] == [
        ("tanh", "y = wb.tanh(x)"),
        ("multiply", "return (y * y).sum()"),
        ("sum", "return (y * y).sum()"),
    ]


def test_an_adam_update_is_one_pass_over_each_parameter():
    w = wb.Variable(wb.ones(100))
    optimizer = wb.optim.Adam([w])
    graph = wb.function(optimizer.step).graph([wb.ones(100)])
    large = [
        node.op
        for node in graph.nodes
        if node.op != "read" and any(graph.values[y].shape == (100,) for y in node.outputs)
    ]
    assert large == ["fused"]


@pytest.mark.parametrize("shape", [(7,), (70_001,), (3, 20_000), (5000, 9), (40, 30, 50)])
@pytest.mark.parametrize("reduce", [wb.sum, wb.max])
def test_fused_reductions_give_the_same_bits(shape, reduce):
    x = wb.asarray(np.random.default_rng(0).normal(size=shape[::-1]).astype("float32")).T
    for axis in (None, -1, 0, tuple(range(1, len(shape)))):

        def f(x, axis=axis):
            y = wb.where(x > 0, x, x[..., :1] * x)
            return reduce(y, axis=axis), reduce(wb.exp(x), axis=axis, keepdims=True), y

        assert list(map(bits, wb.function(f)(x))) == list(map(bits, f(x)))


def test_planning_bounds_the_memory_of_a_long_chain():
    peak = []
    note = wb.register_op("note_memory", lambda x: peak.append(wb.devices()[0].nbytes) or x)

    def f(x):
        for _ in range(20):
            x = wb.sqrt(x)
        return note(x)

    x = wb.ones(1 << 18)
    for passes in (["plan"], []):
        wb.function(f, passes=passes)(x)
    assert peak[-1] - peak[-2] >= 19 * x.nbytes


def test_planning_never_writes_over_what_is_still_held():
    w, x = wb.Variable(wb.ones(4)), wb.ones(4)

    def f(x):
        y = x + 1
        view = y.reshape(2, 2)
        return wb.exp(y) * 0 + w * 3 + wb.exp(x[:]) * 0, view

    total, view = wb.function(f, passes=["plan"])(x)
    assert_array_equal([total, view.reshape(4), w, x], np.outer([3, 2, 1, 1], [1] * 4))


def test_a_users_pass():
    @wb.register_pass
    def log_of_exp(graph):
        for node in graph.nodes:
            before = graph.producer(node.inputs[0]) if node.op == "log" else None
            if before and before.op == "exp":
                yield wb.Rewrite(node.outputs[0], lambda x: wb.minimum(x, 500), before.inputs)

    f = wb.function(lambda x: wb.log(wb.exp(x)), passes={"log_of_exp": True})
    assert [node.op for node in f.graph(ODD).nodes] == ["minimum"]
    assert f(wb.asarray([200.0, 900.0])).tolist() == [200, 500]


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda g: "exp", "must yield wb.Rewrite"),
        (lambda g: wb.Rewrite(99, abs), "has no value 99"),
        (lambda g: wb.Rewrite(g.inputs[0], abs, g.inputs), "not the result of a node"),
        (lambda g: wb.Rewrite(g.outputs[0], wb.sum, g.inputs), r"\(6,\) on cpu:0, but .* \(\)"),
        (lambda g: wb.Rewrite(g.nodes[0].outputs[0], abs, g.outputs), "is not there by then"),
        (lambda g: wb.Rewrite(g.outputs[0], lambda: 1), "must be a tensor"),
        (lambda g: wb.Rewrite(g.outputs[0], lambda: wb.random.normal(6)), "draws random"),
    ],
)
def test_the_result_of_a_users_pass_is_validated(rewrite, message):
    @wb.register_pass
    def faulty(graph):
        yield rewrite(graph)

    with pytest.raises((TypeError, ValueError), match=message) as caught:
        wb.function(lambda x: wb.log(wb.exp(x)), passes=["faulty"])(ODD)
    assert caught.value.__notes__ == ["in the pass 'faulty'"]


def test_simplify_reads_16_bit_constants():
    assert ops(lambda x: x * 1 * 3, wb.ones(2, wb.float16), passes=["simplify"]) == ["multiply"]


@pytest.mark.parametrize("copied", [lambda x: x * 1, lambda x: x.reshape(-1).reshape(x.shape)])
def test_dropping_a_copy_changes_at_most_the_rounding_of_a_sum(copied):
    def f(x):
        return wb.exp(copied(x.T)), copied(x.T).sum(1)

    x = wb.asarray(np.random.default_rng(0).random((300, 200), "float32"))
    (elementwise, sums), expected = wb.function(f)(x), f(x)
    assert wb.array_equal(elementwise, expected[0])
    assert wb.allclose(sums, expected[1], rtol=1e-6, atol=0)
