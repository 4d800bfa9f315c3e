"""Kinks, extremes, randomness and bad input. The case table has the ordinary values."""

import math
import re

import numpy as np
import pytest

import workbench as wb
from workbench import nn

INF = math.inf


def slopes(f, x, dtype="float32"):
    return wb.grad(lambda x: f(x).sum())(wb.asarray(x, dtype)).tolist()


def tanh_gelu(x):
    return nn.gelu(x, "tanh")


@pytest.mark.parametrize(
    ("f", "slope"),
    [(nn.elu, 1), (nn.selu, 1.0507), (nn.mish, 1), (nn.hardswish, 1), (nn.gelu, 1), (tanh_gelu, 1)],
)
def test_activations_have_finite_derivatives_far_from_zero(f, slope):
    x = [-1e30, -1e4, 1e4, 1e30]
    assert slopes(f, x) == pytest.approx([0, 0, slope, slope], rel=1e-4)
    assert slopes(wb.grad(lambda x: f(x).sum()), x[1:3]) == [0, 0]
    assert f(math.nan).isnan()
    assert wb.array_equal(f([-INF, INF]), f([-1e30, INF]))


def test_kinks():
    assert slopes(nn.relu6, [0, 6]) == [0, 1]
    assert slopes(nn.hardtanh, [-1, 1]) == [1, 1]
    assert slopes(lambda x: nn.l1_loss(x, 2), [2]) == [0]
    assert slopes(lambda x: nn.huber_loss(x, 0, "sum"), [-1, 0, 1, 1e30]) == [-1, 0, 1, 1]
    assert slopes(lambda x: nn.max_pool1d(x, 3), [[7, 1, 7]]) == [[0.5, 0, 0.5]]


def test_loss_of_logits_is_smooth_at_zero_and_finite_far_away():
    def loss(x):
        return nn.binary_cross_entropy_with_logits(x, 1, reduction="sum")

    assert slopes(loss, [-1e4, 0, 1e4]) == [-1, -0.5, 0]
    assert slopes(wb.grad(loss), [-1e4, 0, 1e4]) == [0, 0.25, 0]
    assert [loss(x).item() for x in (-1e4, 1e4)] == [1e4, 0]
    assert loss(50.0).item() == pytest.approx(math.exp(-50), rel=1e-6, abs=0)


def test_certain_probabilities_give_no_nan():
    def loss(p):
        return nn.binary_cross_entropy(p, [0, 1, 1, 0], reduction="none")

    assert loss([0.0, 1, 0, 1]).tolist() == [0, 0, 100, 100]
    assert slopes(loss, [0, 1, 0, 1]) == [1, -1, 0, 0]
    assert loss([-0.1, 1.1, -0.1, 1.1]).isnan().all()


@pytest.mark.parametrize(
    "loss",
    [
        lambda x: nn.kl_div(x.log_softmax(), [0.0, 1], reduction="sum"),
        lambda x: nn.kl_div(x.log_softmax(), [-INF, 0], reduction="sum", log_target=True),
        lambda x: nn.cross_entropy(x, [0.0, 1]),
        lambda x: nn.cross_entropy(x, 1, reduction="sum"),
    ],
)
def test_a_class_that_is_ruled_out_adds_nothing(loss):
    assert loss(wb.asarray([-INF, 2])).item() == 0
    assert slopes(loss, [-INF, 2]) == [0, 0]


def test_ignored_labels_get_no_gradient_even_when_all_are():
    def loss(x):
        return nn.cross_entropy(x, np.array([255, 255], "uint8"), ignore_index=255)

    assert slopes(loss, [[1, 2], [3, 4]]) == [[0, 0], [0, 0]]


def test_a_float16_loss_does_not_overflow_in_its_sum():
    loss = nn.cross_entropy(wb.zeros((40000, 10), wb.float16), wb.zeros(40000, wb.int64))
    assert loss.dtype == wb.float16
    assert loss.item() == np.float16(math.log(10))


@pytest.mark.parametrize(
    "f",
    [
        tanh_gelu,
        lambda x: nn.cross_entropy(x, [0, 9], [1, 2, 3], ignore_index=9, label_smoothing=0.1),
        lambda x: nn.cross_entropy(x, x.softmax(), reduction="none"),
        lambda x: nn.scaled_dot_product_attention(x, x, x, [[True, True], [False, False]]),
        lambda x: nn.conv1d(x, x[None, :, :2], padding="same", bias=x[0, :1]),
    ],
)
def test_derivatives_beyond_the_case_table(f):
    x = wb.random.normal((2, 3), dtype=wb.float64)
    assert wb.check_grad(f, x, order=2, modes=("reverse", "forward"))


def test_norms_keep_their_precision_far_from_zero():
    x, expected = wb.asarray([10001.0, 10002, 10003]), [-(1.5**0.5), 0, 1.5**0.5]
    np.testing.assert_allclose(nn.layer_norm(x, eps=0), expected, rtol=1e-6)
    y = nn.batch_norm(x[:, None], training=True, eps=0)
    np.testing.assert_allclose(y[:, 0], expected, rtol=1e-6)


def test_dropout_keeps_the_mean_and_routes_the_gradient():
    x = wb.Variable(wb.ones(20000))
    with wb.GradientTape() as tape:
        y = nn.dropout(x, 0.75)
    assert set(y.tolist()) == {0, 4}
    assert y.mean().item() == pytest.approx(1, abs=0.05)
    assert wb.array_equal(tape.gradient(y, x), y)
    assert not wb.array_equal(nn.dropout(x, 0.75), y)
    wb.random.seed(0)
    assert wb.array_equal(nn.dropout(x, 0.75), y)


def test_attention_drops_weights():
    keys = wb.zeros((4, 1))
    y = nn.scaled_dot_product_attention(wb.zeros((50, 1)), keys, wb.eye(4), dropout_p=0.5)
    assert set(y.flatten().tolist()) == {0, 0.5}


@pytest.mark.parametrize(
    ("name", "args"),
    [("cross_entropy", ([0],)), ("cross_entropy", ([[1.0, 0]],)), ("gelu", ("tanh",)), ("elu", ())],
)
def test_a_call_is_one_box_on_a_tape(name, args):
    x = wb.Variable([[1.0, 2.0]])
    with wb.GradientTape() as tape:
        getattr(nn, name)(x, *args)
    scopes = [[s.name for s in node.scope] for node in tape.recording.nodes if node.op != "read"]
    assert {names[0] for names in scopes} == {name}
    assert all(names.count(name) == 1 for names in scopes)


x, images, filters = wb.ones((2, 3)), wb.ones((1, 2, 4, 4)), wb.ones((3, 2, 2, 2))
REFUSALS = [
    (nn.gelu, (x, "fast"), {}, ValueError, "approximate is 'none' or 'tanh'"),
    (nn.elu, ([1j],), {}, TypeError, "needs real numbers"),
    (nn.glu, (x,), {}, ValueError, "does not divide into 2"),
    (nn.mse_loss, (x[:, :1], x[:, 0]), {}, ValueError, "(2, 1) and the target (2,)"),
    (nn.l1_loss, (x, x), {"reduction": "avg"}, ValueError, "not 'avg'"),
    (nn.binary_cross_entropy, (x[0], x[0], x), {}, ValueError, "weight of shape (2, 3)"),
    (nn.cross_entropy, (x, [0, -100]), {}, IndexError, "-100 is out of range"),
    (nn.cross_entropy, (x, [0, 3]), {"ignore_index": -1}, IndexError, "3 is out of range"),
    (nn.cross_entropy, (x, [0, 1], [1, 2]), {}, ValueError, "weight must have the shape (3,)"),
    (nn.cross_entropy, (images, [0]), {}, ValueError, "labels of shape (1, 4, 4), not (1,)"),
    (nn.cross_entropy, (x, x), {"ignore_index": 0}, ValueError, "needs integer labels"),
    (nn.cross_entropy, (x, [0, 1]), {"label_smoothing": 2}, ValueError, "from 0 to 1"),
    (nn.one_hot, ([0, 3], 3), {}, IndexError, "3 is out of range"),
    (nn.one_hot, ([-1],), {}, IndexError, "-1 is out of range"),
    (nn.embedding, ([-1], x), {}, IndexError, "-1 is out of range"),
    (nn.embedding, ([2], x), {}, IndexError, "2 is out of range"),
    (nn.embedding, ([0.0], x), {}, TypeError, "indices must be integers"),
    (nn.linear, (x, x.T), {}, ValueError, "takes 2 features"),
    (nn.linear, (x, x, [1]), {}, ValueError, "bias must have the shape (2,)"),
    (nn.dropout, (x, 1.5), {}, ValueError, "p must be from 0 to 1"),
    (nn.conv2d, (images, filters, x[0]), {}, TypeError, "as bias=b"),
    (nn.conv2d, (images, filters, 2, "same"), {}, ValueError, "needs a stride of 1"),
    (nn.conv2d, (images, filters, (1, 2, 3)), {}, ValueError, "stride takes one integer"),
    (nn.conv2d, (images, filters, 1, -1), {}, ValueError, "padding must be at least 0"),
    (nn.conv2d, (x, filters), {}, ValueError, "(batch, channels, height, width) or"),
    (nn.conv1d, (x.T, filters[0]), {}, ValueError, "the input (3, 2) has 3 channels"),
    (nn.max_pool2d, (images, 5), {}, ValueError, "does not fit"),
    (nn.avg_pool2d, (images, 2, 1, 2), {}, ValueError, "over half the window"),
    (nn.adaptive_avg_pool2d, (images, 0), {}, ValueError, "output_size must be at least 1"),
    (nn.layer_norm, (x, x[:, 0]), {}, ValueError, "(2, 3) does not end in"),
    (nn.batch_norm, (x,), {}, ValueError, "needs running_mean and running_var"),
    (nn.batch_norm, (x[:1],), {"training": True}, ValueError, "two values or more"),
    (nn.batch_norm, (x, x[0], x[0]), {"training": True}, TypeError, "must be Variables"),
    (nn.scaled_dot_product_attention, (x, x.T, x), {}, ValueError, "(..., L, E)"),
    (nn.scaled_dot_product_attention, (x, x, x, x), {}, ValueError, "the mask (2, 3)"),
    (nn.scaled_dot_product_attention, (x, x, x, [1, 0]), {}, TypeError, "bool or floating"),
]


@pytest.mark.parametrize(("f", "args", "options", "error", "cause"), REFUSALS)
def test_bad_input_names_the_function_and_the_cause(f, args, options, error, cause):
    with pytest.raises(error, match=f"^{f.__name__}: .*{re.escape(cause)}"):
        f(*args, **options)
