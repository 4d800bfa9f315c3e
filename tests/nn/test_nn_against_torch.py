"""Functions, modules and optimisers give PyTorch's values and gradients, in float64."""

import numpy as np
import pytest

import workbench as wb
from workbench import nn

torch = pytest.importorskip("torch")
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape)


def chances(*shape):
    return rng.uniform(0.05, 0.95, shape)


def assert_close(ours, theirs, what=""):
    assert ours.shape == theirs.shape, what
    np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-9, atol=1e-11, err_msg=what)


def converted(convert, args, options):
    """An array that is given twice becomes one tensor, as it is in self-attention."""
    made = {id(x): convert(x) for x in (*args, *options.values()) if isinstance(x, np.ndarray)}
    return [made.get(id(x), x) for x in args], {k: made.get(id(x), x) for k, x in options.items()}


def compare(ours, theirs, args, options, sources=1, parameters=((), ())):
    """Outputs, and gradients for the first few arguments and the parameters."""
    our_args, our_options = converted(wb.asarray, args, options)
    their_args, their_options = converted(torch.tensor, args, options)
    watched = [x for x in our_args[:sources] if x.dtype == wb.float64]
    tracked = [x.requires_grad_() for x in their_args[:sources] if x.is_floating_point()]
    with wb.GradientTape() as tape:
        tape.watch(watched)
        found = ours(*our_args, **our_options)
    wanted = theirs(*their_args, **their_options)
    found, wanted = ((y,) if hasattr(y, "shape") else y for y in (found, wanted))
    for y, expected in zip(found, wanted, strict=True):
        assert (y is None) == (expected is None)
        if y is not None:
            assert_close(y, expected)
    seed = np.cos(np.arange(found[0].size)).reshape(found[0].shape)
    gradients = tape.gradient(found[0], [*watched, *parameters[0]], seed)
    expected = torch.autograd.grad(wanted[0], [*tracked, *parameters[1]], torch.tensor(seed))
    for i, pair in enumerate(zip(gradients, expected, strict=True)):
        assert_close(*pair, f"gradient {i}")


LABELS, GRID = np.array([2, 0, -100, 1, 2]), rng.integers(0, 3, (2, 4, 2))
QKV = normal(2, 2, 3, 4), normal(2, 2, 5, 4), normal(2, 2, 5, 3)
LOOKS = np.array([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [0, 1, 0, 0, 1]], bool)
WITH_ZERO = np.append(normal(20) * 4, 0)

# The name, the arguments, how many of them get gradients, and the options.
FUNCTIONS = [
    *(
        (name, [WITH_ZERO], 1, {})
        for name in ("tanh", "gelu", "leaky_relu", "elu", "selu", "relu6", "hardtanh", "mish")
    ),
    ("hardswish", [WITH_ZERO], 1, {}),
    ("gelu", [WITH_ZERO], 1, {"approximate": "tanh"}),
    ("elu", [WITH_ZERO, 0.5], 1, {}),
    ("glu", [normal(4, 3)], 1, {"dim": 0}),
    ("smooth_l1_loss", [normal(9), normal(9)], 2, {"beta": 0.0}),
    ("huber_loss", [normal(9), normal(9), "sum", 0.5], 2, {}),
    ("binary_cross_entropy", [chances(2, 3), chances(2, 3), chances(3)], 2, {}),
    (
        "binary_cross_entropy_with_logits",
        [normal(2, 3), chances(2, 3), chances(2, 1)],
        2,
        {"pos_weight": chances(3)},
    ),
    ("kl_div", [normal(2, 3), chances(2, 3)], 2, {"reduction": "batchmean"}),
    ("nll_loss", [normal(5, 3), LABELS, chances(3)], 1, {"ignore_index": -100}),
    *(
        ("cross_entropy", [*args, weight], 2, {"reduction": how, "label_smoothing": blur, **more})
        for args, more in [
            ((normal(5, 3), LABELS), {"ignore_index": -100}),
            ((normal(2, 3, 4, 2), GRID), {}),
            ((normal(3), np.array(1)), {}),
            ((normal(2, 3, 4), chances(2, 3, 4)), {}),
            ((normal(3), chances(3)), {}),
        ]
        for weight, blur in [(None, 0.0), (chances(3), 0.2)]
        for how in ("mean", "sum", "none")
    ),
    ("embedding", [GRID, normal(3, 2), -1], 2, {}),
    ("conv1d", [normal(2, 7), normal(3, 2, 4)], 2, {"padding": "same", "bias": normal(3)}),
    ("conv2d", [normal(2, 2, 5, 6), normal(3, 2, 2, 3)], 2, {"padding": "same", "dilation": 3}),
    ("conv2d", [normal(2, 5, 6), normal(3, 2, 2, 3)], 2, {"padding": "valid", "stride": (1, 2)}),
    ("scaled_dot_product_attention", [*QKV, LOOKS], 3, {}),
    ("scaled_dot_product_attention", [*QKV, normal(2, 1, 3, 5)], 4, {"scale": 2.0}),
    ("scaled_dot_product_attention", QKV, 3, {"is_causal": True}),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("name", "args", "sources", "options"), FUNCTIONS)
def test_functions(name, args, sources, options):
    compare(getattr(nn, name), getattr(torch.nn.functional, name), args, options, sources)


def twins(name, *args, **options):
    """One module in each library, in float64, with the same random state."""
    theirs = getattr(torch.nn, name)(*args, **options).double()
    state = theirs.state_dict()
    ours = getattr(nn, name)(*args, **options, **({"dtype": wb.float64} if state else {}))
    assert list(ours.state_dict()) == list(state)
    values = np.random.default_rng(1)
    for key, value in state.items():
        if value.is_floating_point():
            value.copy_(torch.tensor(values.uniform(-0.5, 0.5, value.shape) + ("var" in key)))
    ours.load_state_dict(state)
    return ours, theirs


def compare_modules(ours, theirs, *args, **options):
    compare(ours, theirs, args, options, len(args), (ours.parameters(), theirs.parameters()))


IMAGES, LINES = normal(2, 4, 7, 6), normal(3, 4, 6)
MODULES = [
    ("Linear", (6, 2), {}, LINES),
    ("Linear", (6, 2, False), {}, normal(6)),
    ("Conv1d", (4, 6, 3, 2, 1, 2, 2), {}, LINES),
    ("Conv2d", (4, 2, (2, 3), (2, 1), (0, 2)), {"bias": False, "groups": 2}, IMAGES),
    ("Conv2d", (4, 2, 3), {"padding": "same"}, IMAGES[0]),
    ("Embedding", (3, 2, 1), {}, GRID),
    ("LayerNorm", (6,), {"bias": False}, LINES),
    ("LayerNorm", ((4, 6), 0.1), {}, LINES),
    ("LayerNorm", ((4, 6),), {"elementwise_affine": False}, LINES),
    ("RMSNorm", (6,), {}, LINES),
    ("RMSNorm", ((4, 6), 0.1, False), {}, LINES),
    ("MaxPool1d", (2,), {}, LINES),
    ("MaxPool2d", (3, 2, 1), {}, IMAGES),
    ("AvgPool1d", (3, 2, 1), {}, LINES),
    ("AvgPool2d", (3, 2, 1), {"count_include_pad": False}, IMAGES),
    ("AdaptiveAvgPool2d", ((3, 4),), {}, IMAGES),
    ("Flatten", (), {}, IMAGES),
    ("Softmax", (1,), {}, LINES),
    ("LogSoftmax", (), {"dim": 0}, LINES),
    ("LeakyReLU", (0.2,), {}, LINES),
    ("ELU", (0.2,), {}, LINES),
    ("GELU", ("tanh",), {}, LINES),
    *((name, (), {}, LINES * 3) for name in ("ReLU", "ReLU6", "Sigmoid", "Tanh", "SiLU", "SELU")),
    *((name, (), {}, LINES * 3) for name in ("Mish", "Hardswish", "Softplus", "Identity")),
]


@pytest.mark.parametrize(("name", "args", "options", "x"), MODULES)
def test_modules(name, args, options, x):
    compare_modules(*twins(name, *args, **options), x)


def test_hardsigmoid_values():
    """PyTorch's slope is a float32 constant, so the gradients are left to the case table."""
    assert_close(nn.Hardsigmoid()(WITH_ZERO), torch.nn.Hardsigmoid()(torch.tensor(WITH_ZERO)))


@pytest.mark.parametrize(
    "options", [{}, {"momentum": None}, {"affine": False}, {"track_running_stats": False}]
)
@pytest.mark.parametrize(
    ("name", "x"), [("BatchNorm1d", LINES), ("BatchNorm1d", LINES[..., 0]), ("BatchNorm2d", IMAGES)]
)
def test_batch_norm_through_training_and_evaluation(name, x, options):
    ours, theirs = twins(name, 4, **options)
    for step, training in enumerate([True, True, False, True, False]):
        compare_modules(ours.train(training), theirs.train(training), x * (1 + step) + step)
        for key, value in theirs.state_dict().items():
            assert_close(ours.state_dict()[key], value, key)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"need_weights": False},
        {"attn_mask": ~np.tri(3, dtype=bool), "is_causal": True, "average_attn_weights": False},
        {"attn_mask": np.eye(3, dtype=bool), "key_padding_mask": np.array([False, False, True])},
        {"attn_mask": normal(2, 3, 3), "key_padding_mask": normal(3)},
    ],
)
@pytest.mark.parametrize("layout", ["length first", "batch first", "no batch"])
@pytest.mark.parametrize("attends_to", ["itself", "another"])
def test_multihead_attention(options, layout, attends_to):
    shape = {"length first": (3, 5, 8), "batch first": (5, 3, 8), "no batch": (3, 8)}[layout]
    options = dict(options)
    if layout != "no batch" and "key_padding_mask" in options:
        rows = [np.roll(options["key_padding_mask"], i) for i in range(5)]
        options["key_padding_mask"] = np.stack(rows)
        if options["attn_mask"].ndim == 3:
            options["attn_mask"] = np.cos(np.arange(90.0)).reshape(10, 3, 3)
    inputs = list(np.random.default_rng(0).standard_normal((3, *shape)))
    pair = twins("MultiheadAttention", 8, 2, batch_first=layout == "batch first")
    compare_modules(*pair, *(inputs[:1] * 3 if attends_to == "itself" else inputs), **options)


def test_attention_to_a_longer_sequence_without_biases():
    pair, memory = twins("MultiheadAttention", 6, 3, bias=False), normal(5, 4, 6)
    compare_modules(*pair, LINES, memory, memory, attn_mask=normal(3, 5))


@pytest.mark.parametrize("options", [{}, {"norm_first": True, "activation": "gelu", "bias": False}])
def test_transformer_encoder_layer(options):
    pair = twins("TransformerEncoderLayer", 6, 2, 10, 0.0, batch_first=True, **options)
    padding = np.arange(4) > np.array([[1], [3], [2]])
    compare_modules(*pair, LINES, src_mask=~np.tri(4, dtype=bool), src_key_padding_mask=padding)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (50, 900)),
        ("Conv2d", (8, 900, 3, 1, 0, 1, 2)),
        ("Embedding", (100, 50)),
        ("BatchNorm2d", (3,)),
        ("RMSNorm", (3,)),
        ("TransformerEncoderLayer", (400, 2, 500)),
    ],
)
def test_initial_values_have_the_same_spread(name, args):
    torch.manual_seed(0)
    ours, theirs = (getattr(library, name)(*args).state_dict() for library in (nn, torch.nn))
    for key, value in theirs.items():
        assert ours[key].numpy().dtype == value.numpy().dtype
        found, wanted = ([x.mean(), x.std()] for x in (ours[key].numpy(), value.numpy()))
        # Five standard errors of the difference between two samples' means.
        bound = 5 * wanted[1] * np.sqrt(2 / value.numel())
        np.testing.assert_allclose(found, wanted, atol=bound, err_msg=key)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.8, "nesterov": True}),
        ("Adam", {}),
        ("Adam", {"betas": (0.0, 0.9), "eps": 0.1, "weight_decay": 0.1}),
        ("AdamW", {}),
        ("AdamW", {"weight_decay": 0.3, "lr": 0.1}),
    ],
)
def test_optimizer_steps(name, options):
    values = np.random.default_rng(0)
    starts = [values.standard_normal(shape) for shape in [(3, 2), (), (4,)]]
    variables = [wb.Variable(x) for x in starts]
    tensors = [torch.tensor(x, requires_grad=True) for x in starts]
    ours = getattr(wb.optim, name)(variables, **options)
    theirs = getattr(torch.optim, name)(tensors, **options)
    for step in range(6):
        gradients = [values.standard_normal(np.shape(x)) for x in starts]
        gradients[step % 3] = None
        for tensor, gradient in zip(tensors, gradients, strict=True):
            tensor.grad = None if gradient is None else torch.tensor(gradient)
        ours.step(gradients)
        theirs.step()
        ours.lr *= 1.5
        theirs.param_groups[0]["lr"] *= 1.5
        for pair in zip(variables, tensors, strict=True):
            assert_close(*pair, f"step {step}")


@pytest.mark.parametrize("max_norm", [0.5, 100])
@pytest.mark.parametrize("norm_type", [1, 2, 3.5, np.inf])
def test_clip_grad_norm(max_norm, norm_type):
    tensors = [torch.tensor(x, requires_grad=True) for x in QKV]
    for tensor in tensors:
        tensor.grad = tensor.detach().clone()
    clipped, norm = wb.optim.clip_grad_norm(QKV, max_norm, norm_type)
    assert_close(norm, torch.nn.utils.clip_grad_norm_(tensors, max_norm, norm_type))
    for gradient, tensor in zip(clipped, tensors, strict=True):
        assert_close(gradient, tensor.grad)
