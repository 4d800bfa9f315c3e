"""Operators against onnxruntime, in the forms that the standard's own cases leave out."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import assert_agrees_with_onnxruntime, normal, parse

import workbench as wb

IMAGES, VOLUMES, LINES = normal(2, 4, 7, 6), normal(2, 4, 5, 6, 4), normal(2, 4, 9)
SIGNED = np.array([7, -7, 7, -7, -(2**31), 0], np.int32), np.array([2, 2, -2, -2, 3, 5], np.int32)
STEPS, LENGTHS = normal(5, 3, 2), np.array([5, 2, 0], np.int32)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def row(op, *inputs, outputs=1, opset=21, **attributes):
    return pytest.param(op, inputs, outputs, opset, attributes, id=op)


def recurrent(op, gates, *more, **attributes):
    weights = normal(2, 4 * gates, 2), normal(2, 4 * gates, 4), normal(2, 8 * gates)
    attributes |= {"direction": "bidirectional", "hidden_size": 4, "outputs": 2 + (op == "LSTM")}
    return row(op, STEPS, *weights, LENGTHS, normal(2, 3, 4), *more, **attributes)


ROWS = [
    row("Div", *SIGNED),
    row("Mod", *SIGNED, fmod=1),
    row("Mod", *SIGNED),
    row("Pow", SIGNED[1], floats(2)),
    row("ReduceMean", SIGNED[1].reshape(2, 3) - 3, ints(1)),
    row("ReduceL2", IMAGES, axes=[1, -1], keepdims=0, opset=11),
    row("Softmax", IMAGES, opset=11),
    row("LogSoftmax", IMAGES, axis=2, opset=11),
    row("Hardmax", IMAGES, axis=-2, opset=11),
    row("Squeeze", normal(1, 3, 1), axes=[-1], opset=11),
    row("Split", LINES, split=[2, 7], axis=-1, outputs=2, opset=11),
    row("Slice", LINES, ints(-99, 99), ints(-999, -99), ints(1, 2), ints(-1, -2)),
    row("Pad", LINES, ints(0, -1, 2, 0, 1, -3), floats(5)[0]),
    row("Pad", LINES, ints(0, 1, 2, 0, 1, -3), mode="reflect"),
    row("GatherElements", LINES, ints(0, -1, 3, 2).reshape(1, 2, 2), axis=2),
    row("GatherND", LINES, ints(0, -1, 3, 2).reshape(2, 2, 1), batch_dims=1),
    row("CumSum", LINES, ints(-1)[0], exclusive=1, reverse=1),
    row("TopK", LINES.round(), ints(3), largest=0, outputs=2),
    row("Conv", LINES, normal(6, 2, 3), normal(6), group=2, pads=[2, 0], dilations=[2]),
    row("Conv", IMAGES, normal(3, 4, 2, 3), auto_pad="SAME_LOWER", strides=[2, 2]),
    row(
        "Conv", VOLUMES, normal(4, 2, 2, 3, 2), group=2, pads=[1, 0, 1, 2, 1, 0], strides=[2, 1, 2]
    ),
    row("ConvTranspose", LINES, normal(4, 3, 3), normal(6), group=2, strides=[2], pads=[1, 2]),
    row("ConvTranspose", IMAGES, normal(4, 2, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    row("ConvTranspose", IMAGES, normal(4, 2, 3, 3), strides=[2, 2], output_shape=[14, 12]),
    row(
        "ConvTranspose", VOLUMES, normal(4, 1, 2, 2, 3), strides=[3, 1, 2], output_padding=[1, 0, 1]
    ),
    row("MaxPool", LINES, kernel_shape=[3], strides=[2], pads=[1, 0], ceil_mode=1, outputs=2),
    row("MaxPool", IMAGES, kernel_shape=[2, 3], dilations=[2, 1], storage_order=1, outputs=2),
    row("MaxPool", VOLUMES, kernel_shape=[2, 2, 3], auto_pad="SAME_UPPER"),
    row("AveragePool", IMAGES, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1),
    row(
        "AveragePool", IMAGES, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1
    ),
    row("Resize", IMAGES, None, floats(1, 1, 1.5, 0.7)),
    row("Resize", IMAGES, None, None, ints(2, 4, 1, 9), mode="linear"),
    row("Resize", IMAGES, None, None, ints(2, 4, 3, 11), mode="cubic"),
    row("Resize", IMAGES, None, floats(1, 1, 1.1, 0.5), mode="linear"),
    row("Resize", IMAGES, floats(), floats(1, 1, 2, 2), nearest_mode="floor", opset=11),
    row("LayerNormalization", IMAGES, normal(7, 6), normal(6), axis=2, outputs=3),
    row("InstanceNormalization", LINES, normal(4), normal(4)),
    row("BatchNormalization", LINES, normal(4), normal(4), normal(4), abs(normal(4)), opset=11),
    row("LRN", IMAGES, size=3, alpha=0.5),
    row("Gemm", normal(3, 2), normal(4, 3), normal(4), transA=1, transB=1, alpha=2.0, beta=0.5),
    row("DynamicQuantizeLinear", LINES, outputs=3),
    row("MeanVarianceNormalization", IMAGES),
    recurrent("RNN", 1, activations=["Relu", "Tanh"]),
    recurrent("GRU", 3, linear_before_reset=1),
    recurrent("GRU", 3, clip=0.5),
    recurrent("LSTM", 4, normal(2, 3, 4) / 2, normal(2, 12)),
    recurrent("LSTM", 4, clip=0.5),
]


@pytest.mark.parametrize(("op", "inputs", "outputs", "opset", "attributes"), ROWS)
def test_an_operator(op, inputs, outputs, opset, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    node = helper.make_node(op, names, results, **attributes)
    graph = helper.make_graph([node], op, ports, [onnx.ValueInfoProto(name=n) for n in results])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])
    assert_agrees_with_onnxruntime(model, **feeds)


LOOP = """(float[3] x, int64 n) => (float[3] y, float[?, 3] all) {
    yes = Constant<value = bool {1}>()
    y, all = Loop(n, yes, x) <body = step (int64 i, bool going, float[3] h)
                                        => (bool more, float[3] next, float[3] seen) {
        two = Constant<value = int64 {2}>()
        more = Less(i, two)
        next = If(more) <
            then_branch = a () => (float[3] product) { product = Mul(h, w) },
            else_branch = b () => (float[3] total) { total = Add(h, x) }>
        seen = Identity(h)
    }>
}"""


@pytest.mark.parametrize("n", [1, 9])
def test_a_loop_with_a_branch_sees_the_graph_around_it(n):
    assert_agrees_with_onnxruntime(parse(LOOP, w=normal(3)), x=floats(1, 2, 3), n=np.array(n))


def test_gradients_pass_through_loops():
    model = wb.onnx.load(parse(LOOP, w=floats(1, 2, 3)))
    with wb.GradientTape() as tape:
        y = model(floats(1, 1, 2), 9)["y"].sum()  # x · w² + x
    assert tape.gradient(y, model.variables)[0].tolist() == [2, 4, 12]


def test_sequences():
    text = """(float[2, 4, 9] x) => (float[2, 4, 4] part, float[2, 4, 13] joined, int64 count) {
        four = Constant<value = int64 {4}>()
        one = Constant<value = int64 {1}>()
        parts = SplitToSequence<axis = 2>(x, four)
        part = SequenceAt(parts, one)
        more = SequenceInsert(parts, part, one)
        joined = ConcatFromSequence<axis = 2>(more)
        count = SequenceLength(more)
    }"""
    assert_agrees_with_onnxruntime(parse(text), x=LINES)


def test_a_models_own_functions_take_attributes():
    function = """<domain: "local", opset_import: ["": 18]>
        Leak<slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"""
    text = """(float[2, 4, 9] x) => (float[2, 4, 9] y, float[2, 4, 9] z) {
        y = local.Leak<slope = 0.5>(x)
        z = local.Leak(y)
    }"""
    assert_agrees_with_onnxruntime(parse(text, after=function), x=LINES)


def test_random_operators_draw_afresh_even_from_constants():
    text = """() => (float[4000] y) {
        n = Constant<value_ints = [4000]>()
        p = ConstantOfShape<value = float[1] {0.9}>(n)
        y = Bernoulli(p)
    }"""
    wb.random.seed(0)
    model = wb.onnx.load(parse(text))
    first, second = model()["y"], model()["y"]
    assert first.mean().item() == pytest.approx(0.9, abs=0.02)
    assert not wb.array_equal(first, second)


ASYMMETRIC_FLOOR = 'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'


@pytest.mark.parametrize(
    ("size", "target", "options", "expected"),
    [
        (20, ints(6), 'nearest_mode = "round_prefer_ceil"', [1, 5, 8, 11, 15, 18]),
        (20, ints(6), 'nearest_mode = "round_prefer_floor"', [1, 4, 8, 11, 14, 18]),
        (26, ints(22), ASYMMETRIC_FLOOR, [i * 26 // 22 for i in range(22)]),
        (10, floats(0.6), ASYMMETRIC_FLOOR, [0, 1, 3, 5, 6, 8]),
    ],
)
def test_nearest_resize_has_exact_coordinates(size, target, options, expected):
    inputs = "x, , , target" if target.dtype == np.int64 else "x, , target"
    text = f"(float[N] x) => (float[M] y) {{ y = Resize <{options}> ({inputs}) }}"
    model = wb.onnx.load(parse(text, target=target))
    assert model(np.arange(size, dtype=np.float32))["y"].tolist() == expected
