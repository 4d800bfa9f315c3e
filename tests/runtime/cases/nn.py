"""The functions of `nn` that are composed in Python."""

import numpy as np
from scipy import special

from cases import windows
from cases.spec import FLOATS, INTEGERS, Call, Case, Data, indices

SHAPES = [(), (3, 5), (2, 0), (259,)]


def activation(reference, **options):
    calls = [Call(Data(shape, -8, 8)) for shape in SHAPES]
    return Case(reference, [*calls, Call((4,), **options)], FLOATS)


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def glu(x, axis=-1):
    values, gates = np.split(x, 2, axis)
    return values * special.expit(gates)


def reduced(losses, reduction):
    if reduction == "batchmean":
        return losses.sum() / len(losses)
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](losses)


def loss(formula, x=(-3, 3), y=(-3, 3), more=()):
    def reference(*operands, reduction="mean", **options):
        return reduced(formula(*operands, **options), reduction)

    calls = [
        Call(Data(shape, *x), Data(shape, *y), reduction=reduction)
        for shape, reduction in [((), "sum"), ((2, 3), "mean"), ((5,), "none"), ((40001,), "mean")]
    ]
    return Case(reference, [*calls, *more], FLOATS)


def binary_cross_entropy(p, y, weight=1, pos_weight=1):
    return -weight * (pos_weight * y * np.log(p) + (1 - y) * np.log(1 - p))


def kl_div(log_q, y, log_target=False):
    return special.rel_entr(np.exp(y) if log_target else y, np.exp(log_q))


def nll_loss(log_p, labels, weight=None, ignore_index=None, reduction="mean"):
    rows = np.moveaxis(log_p, min(log_p.ndim - 1, 1), -1)
    chosen = (labels[..., None] == np.arange(rows.shape[-1])) & (labels != ignore_index)[..., None]
    shares = chosen * (1 if weight is None else weight)
    losses = -(rows * shares).sum(-1)
    return losses.sum() / shares.sum() if reduction == "mean" else reduced(losses, reduction)


def on_planes(reference, axes):
    """Gives a reference for batches of planes any input, and its integer options as pairs."""

    def pair(value, missing):
        return (missing, *np.broadcast_to(value, axes))[-2:]

    def lifted(x, *filters, size=None, stride=None, padding=0, dilation=1, **options):
        batch = x.shape[: -axes - 1]
        planes = x.reshape(*(batch or (1,)), x.shape[-axes - 1], *pair(x.shape[-axes:], 1))
        window = [w.reshape(*w.shape[:2], *pair(w.shape[2:], 1)) for w in filters]
        slide = windows.sliding(pair(stride or size or 1, 1), pair(padding, 0), pair(dilation, 1))
        y = reference(planes, *(window or [pair(size, 1)]), **options, **slide)
        return y.reshape(*batch, y.shape[1], *y.shape[-axes:])

    return lifted


def convolve(x, w, groups=1, bias=0, **sliding):
    return windows.convolve(x, w, groups, **sliding) + np.reshape(bias, (-1, 1, 1))


def average(x, size, count_include_pad=True, **sliding):
    return np.nanmean(windows.unfold(x, size, 0 if count_include_pad else np.nan, **sliding), -1)


def adaptive_average(x, output_size):
    def means(size, parts):
        part, pixel = np.ogrid[:parts, :size]
        overlaps = ((pixel + 1) * parts > part * size) & (pixel * parts < (part + 1) * size)
        return overlaps / overlaps.sum(1, keepdims=True)

    rows, columns = map(means, x.shape[-2:], np.broadcast_to(output_size, 2))
    return rows @ x @ columns.T


def standardized(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def layer_norm(x, weight=(1,), bias=0, eps=1e-5):
    return standardized(x, tuple(range(-np.ndim(weight), 0)), eps) * weight + bias


def rms_norm(x, weight=(1,), eps=0):
    axes = tuple(range(-np.ndim(weight), 0))
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + eps) * weight


def batch_norm(x, mean, variance, weight=1, bias=0, training=False, eps=1e-5):
    x = np.moveaxis(x, 1, -1)
    batch = tuple(range(x.ndim - 1))
    y = standardized(x, batch, eps) if training else (x - mean) / np.sqrt(variance + eps)
    return np.moveaxis(y * weight + bias, -1, 1)


def attention(query, key, value, mask=0, is_causal=False, scale=None):
    scores = query @ key.mT * (scale or query.shape[-1] ** -0.5)
    scores = np.where(mask, scores, -np.inf) if np.asarray(mask).dtype == bool else scores + mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:]), scores, -np.inf)
    return special.softmax(scores, -1) @ value


def positive(*shapes):
    """Sums of these do not cancel, so their errors stay relative."""
    return [Data(shape, 0.1, 1) for shape in shapes]


def small(*shapes):
    return [Data(shape, -1, 1) for shape in shapes]


def pooling(reference, axes, **option):
    image = (5, 4)[-axes:]
    calls = [
        Call((2, 2, *image), size=2),
        Call((2, *image), size=3, stride=(1, 2)[-axes:], padding=1),
        Call((1, 1, *image), size=2, padding=1, **option),
        Call((0, 2, *image), size=2),
    ]
    return Case(on_planes(reference, axes), calls, FLOATS)


def convolution(axes):
    image, window = (3, 5)[-axes:], (2, 3)[-axes:]
    calls = [
        Call(*positive((2, 2, *image), (2, 2, *window)), bias=np.array([1, 2], "int8")),
        Call(*positive((2, *image), (2, 1, *window)), stride=2, padding=1, dilation=2, groups=2),
        Call(*positive((0, 1, *image), (2, 1, *window))),
    ]
    return Case(on_planes(convolve, axes), calls, FLOATS)


CHANCES = (0.05, 0.95)
LOOKS = np.array([[1, 0, 1], [1, 1, 0]], bool)

ROWS = {
    "leaky_relu": activation(
        lambda x, negative_slope=0.01: np.maximum(x, x * negative_slope), negative_slope=0.3
    ),
    "elu": activation(elu, alpha=0.5),
    "selu": activation(lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772)),
    "relu6": activation(lambda x: np.clip(x, 0, 6)),
    "hardtanh": activation(lambda x, min_val=-1: np.clip(x, min_val, 1), min_val=-2),
    "hardsigmoid": activation(lambda x: np.interp(x, [-3, 3], [0, 1])),
    "hardswish": activation(lambda x: x * np.interp(x, [-3, 3], [0, 1])),
    "mish": activation(lambda x: x * np.tanh(np.logaddexp(x, 0))),
    "glu": Case(glu, [Call((3, 4)), Call((2, 3), axis=0)], FLOATS),
    "mse_loss": loss(lambda x, y: (x - y) ** 2),
    "l1_loss": loss(lambda x, y: abs(x - y)),
    "huber_loss": loss(
        lambda x, y, delta=1: special.huber(delta, x - y), more=[Call((7,), (7,), delta=2.5)]
    ),
    "smooth_l1_loss": loss(
        lambda x, y, beta=1: special.huber(beta, x - y) / beta, more=[Call((7,), (7,), beta=2.5)]
    ),
    "binary_cross_entropy": loss(
        binary_cross_entropy,
        CHANCES,
        (0, 1),
        [Call(Data((2, 3), *CHANCES), *positive((2, 3), (3,)))],
    ),
    "binary_cross_entropy_with_logits": loss(
        lambda x, *rest, **options: binary_cross_entropy(special.expit(x), *rest, **options),
        y=(0, 1),
        more=[Call((2, 3), *positive((2, 3), (2, 1)), pos_weight=3)],
    ),
    "kl_div": loss(
        kl_div,
        (-5, -3),
        CHANCES,
        [Call(Data((2, 3), -5, -3), Data((2, 3), -2, 0), reduction="batchmean", log_target=True)],
    ),
    "nll_loss": Case(
        nll_loss,
        [
            Call((4, 3), indices((4,), 3, 0)),
            Call((3,), indices((), 3, 0), reduction="sum"),
            Call((2, 3, 2, 2), indices((2, 2, 2), 3, 0), *positive((3,)), ignore_index=1),
            Call((5, 3), indices((5,), 3, -1), ignore_index=-1, reduction="none"),
        ],
        FLOATS,
    ),
    "one_hot": Case(
        lambda labels, num_classes=None: np.eye(num_classes or labels.max() + 1)[labels],
        [Call(Data((2, 3), 0, 4)), *(Call(Data(s, 0, 4), num_classes=5) for s in [(), (0,)])],
        INTEGERS,
        "int64",
        differentiable=False,
    ),
    "linear": Case(
        lambda x, weight, bias=0: x @ weight.T + bias,
        [
            Call(*positive((2, 2, 3), (4, 3), (4,))),
            Call(*positive((3,), (2, 3))),
            Call(*positive((0, 3), (2, 3), (2,))),
            Call(*positive((33, 700), (9, 700), (9,))),
        ],
        FLOATS,
    ),
    "embedding": Case(
        lambda rows, weight: weight[rows],
        [Call(indices(shape, 4, 0), (4, 3)) for shape in [(), (0,), (2, 5)]],
        FLOATS,
    ),
    # Only the ends of its range are not random.
    "dropout": Case(
        lambda x, p, training=True: x * (1 - p * training),
        [Call((2, 3), p=0), Call((2, 3), p=1), Call((2, 3), p=0.5, training=False)],
        FLOATS,
    ),
    "conv1d": convolution(1),
    "conv2d": convolution(2),
    "max_pool1d": pooling(windows.pool_max, 1, dilation=2),
    "max_pool2d": pooling(windows.pool_max, 2, dilation=2),
    "avg_pool1d": pooling(average, 1, count_include_pad=False),
    "avg_pool2d": pooling(average, 2, count_include_pad=False),
    "adaptive_avg_pool2d": Case(
        adaptive_average,
        [
            Call((2, 2, 2, 3), output_size=1),
            Call((1, 5, 4), output_size=(3, 2)),
            Call((1, 1, 2, 3), output_size=(3, 4)),
        ],
        FLOATS,
    ),
    "layer_norm": Case(
        layer_norm,
        [
            Call((2, 5)),
            Call((2, 4), *small((4,), (4,)), eps=0.1),
            Call((2, 2, 3), *small((2, 3), (2, 3))),
            Call((0, 3), (3,)),
            Call((5, 700), *small((700,), (700,))),
        ],
        FLOATS,
    ),
    "rms_norm": Case(
        rms_norm,
        [Call((2, 5)), Call((2, 2, 3), (2, 3), eps=0.1), Call(Data((3, 700), -900, 900), (700,))],
        FLOATS,
    ),
    "batch_norm": Case(
        batch_norm,
        [
            Call((4, 2), None, None, training=True),
            Call((2, 2, 2, 2), None, None, *small((2,), (2,)), training=True, eps=0.1),
            Call((2, 2, 3), (2,), Data((2,), 1, 2), *small((2,), (2,))),
            Call(Data((8, 3, 30, 30), -900, 900), None, None, training=True),
        ],
        FLOATS,
    ),
    "scaled_dot_product_attention": Case(
        attention,
        [
            Call(*small((2, 2, 2), (3, 2), (1, 3, 1))),
            Call(*small((2, 2), (3, 2), (3, 2), (2, 3)), scale=0.3),
            Call(*small((2, 2), (3, 2), (3, 1)), LOOKS, is_causal=True),
            Call(*small((2, 3, 40, 16), (2, 3, 50, 16), (2, 3, 50, 8)), is_causal=True),
        ],
        FLOATS,
    ),
}
CASES = {f"nn.{name}": case for name, case in ROWS.items()}
