"""The native convolution and pooling ops. References go through a table of each window's pixels."""

import numpy as np

from cases.spec import FLOATS, Call, Case, Data


def pixels(sizes, window, stride, padding, dilation):
    """Flat positions, shaped (rows, columns, taps). The padding is the position past the end."""
    plane = np.arange(np.prod(sizes)).reshape(sizes)
    padded = np.pad(plane, [(p, p) for p in padding], constant_values=plane.size)
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(window, dilation, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(padded, spans)
    views = views[:: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return views.reshape(*views.shape[:2], -1)


def unfold(x, window, filler=0, **sliding):
    flat = x.reshape(*x.shape[:2], np.prod(x.shape[2:])).astype(float)
    padded = np.pad(flat, [(0, 0), (0, 0), (0, 1)], constant_values=filler)
    return padded[:, :, pixels(x.shape[2:], window, **sliding)]


def fold(patches, sizes, window, **sliding):
    flat = np.zeros((*patches.shape[:2], np.prod(sizes) + 1))
    np.add.at(flat, (..., pixels(sizes, window, **sliding)), patches)
    return flat[..., :-1].reshape(*patches.shape[:2], *sizes)


def grouped(x, groups, axis=1):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def merged(x, axis=1):
    return x.reshape(*x.shape[:axis], x.shape[axis] * x.shape[axis + 1], *x.shape[axis + 2 :])


def convolve(x, weight, groups, **sliding):
    patches = grouped(unfold(x, weight.shape[2:], **sliding), groups)
    return merged(np.einsum("ngcijt,goct->ngoij", patches, grouped(merged(weight, 2), groups, 0)))


def to_input(g, weight, groups, size, **sliding):
    filters = grouped(merged(weight, 2), groups, 0)
    patches = merged(np.einsum("ngoij,goct->ngcijt", grouped(g, groups), filters))
    return fold(patches, size, weight.shape[2:], **sliding)


def to_weight(g, x, groups, size, **sliding):
    patches = grouped(unfold(x, size, **sliding), groups)
    filters = merged(np.einsum("ngoij,ngcijt->goct", grouped(g, groups), patches), 0)
    return filters.reshape(*filters.shape[:2], *size)


def pool_max(x, size, **sliding):
    return unfold(x, size, -np.inf, **sliding).max(-1)


def shares(x, maxima, size, **sliding):
    tied = unfold(x, size, -np.inf, **sliding) == maxima[..., None]
    return tied / np.maximum(tied.sum(-1, keepdims=True), 1)


def pool_spread(g, x, maxima, size, **sliding):
    return fold(g[..., None] * shares(x, maxima, size, **sliding), x.shape[2:], size, **sliding)


def pool_pick(g, x, maxima, size, **sliding):
    return (unfold(g, size, **sliding) * shares(x, maxima, size, **sliding)).sum(-1)


def sliding(stride=(1, 1), padding=(0, 0), dilation=(1, 1)):
    return {"stride": stride, "padding": padding, "dilation": dilation}


# Images, filters, groups and how they slide. The large ones take several bands, parts and threads.
CONVOLUTIONS = [
    ((2, 2, 4, 4), (3, 2, 2, 3), 1, sliding()),
    ((1, 4, 5, 4), (2, 2, 2, 2), 2, sliding((2, 3), (1, 2), (2, 1))),
    ((2, 2, 1, 3), (2, 1, 3, 1), 2, sliding(padding=(2, 0))),
    ((0, 2, 3, 3), (2, 2, 2, 2), 1, sliding()),
    ((11, 6, 15, 14), (4, 3, 3, 3), 2, sliding((1, 2), (1, 1))),
    ((2, 40, 23, 31), (5, 40, 3, 3), 1, sliding(padding=(1, 1))),
]
POOLS = [
    ((2, 2, 4, 5), (2, 2), sliding((2, 2))),
    ((1, 2, 5, 6), (3, 2), sliding((1, 3), (1, 1), (1, 2))),
    ((0, 2, 4, 4), (2, 2), sliding()),
    ((9, 8, 23, 31), (3, 3), sliding((2, 1), (1, 0))),
]


def convolution_calls():
    for x, weight, groups, slide in CONVOLUTIONS:
        y = (x[0], weight[0], *pixels(x[2:], weight[2:], **slide).shape[:2])
        x, weight, y = (Data(shape, 0, 1) for shape in (x, weight, y))
        yield (
            Call(x, weight, **slide, groups=groups),
            Call(y, weight, **slide, groups=groups, size=x.shape[2:]),
            Call(y, x, **slide, groups=groups, size=weight.shape[2:]),
        )


def pool_calls():
    for shape, size, slide in POOLS:
        # Small integers tie often, and are not themselves differentiated.
        image = np.random.default_rng(0).integers(0, 3, shape)
        maxima = pool_max(image.astype(float), size, **slide)
        at = image.astype("int8"), maxima.astype("int8")
        yield tuple(
            Call(*operands, **slide, size=size)
            for operands in ([shape], [maxima.shape, *at], [shape, *at])
        )


NAMES = [
    "convolve",
    "convolve_to_input",
    "convolve_to_weight",
    "pool_max",
    "pool_spread",
    "pool_pick",
]
REFERENCES = [convolve, to_input, to_weight, pool_max, pool_spread, pool_pick]
CALLS = [*zip(*convolution_calls(), strict=True), *zip(*pool_calls(), strict=True)]
CASES = {
    name: Case(reference, calls, FLOATS)
    for name, reference, calls in zip(NAMES, REFERENCES, CALLS, strict=True)
}
