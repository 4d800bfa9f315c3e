"""The ops of the top-level namespace that are composed in Python."""

import numpy as np

from cases.spec import (
    ALL,
    FLOATS,
    INEXACT,
    NUMBERS,
    ORDERED,
    REALS,
    Call,
    Case,
    Data,
    indices,
    total_of,
)

# Each step of a 16-bit product would round.
WIDE = tuple(dtype for dtype in NUMBERS if not dtype.endswith("float16"))


def discrete(reference, calls, dtypes=ALL, gives="int64"):
    return Case(reference, calls, dtypes, gives, differentiable=False)


def argsort(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return np.flip(x.shape[axis] - 1 - argsort(np.flip(x, axis), axis), axis)


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def top_k(x, k, axis=-1, largest=True):
    order = np.take(argsort(x, axis, largest), range(k), axis)
    return np.take_along_axis(x, order, axis), order


def scatter_add(x, index, values, axis):
    key = list(np.indices(index.shape) if index.ndim == x.ndim else [slice(None)] * x.ndim)
    key[axis] = index
    x = x.copy()
    np.add.at(x, tuple(key), values)
    return x


def unique(*fields):
    def reference(x):
        found = np.unique(x, True, True, True)
        parts = found[0], found[1], found[2].reshape(x.shape), found[3]
        return tuple(parts[field] for field in fields)

    return Case(
        reference,
        [Call(shape) for shape in [(), (0,), (9,), (4, 5), (3001,)]],
        gives="several",
        differentiable=False,
    )


def matrices(reference, name, **options):
    return Case(
        reference,
        [Call(s, **{name: k}) for s in [(3, 3), (2, 2, 4), (4, 0), (4, 2)] for k in (0, 1, -2, 5)],
        **options,
    )


def running(reference, **options):
    calls = [Call(Data((3, 4), 0.5, 2), axis=axis, **options) for axis in (0, -1)]
    return Case(reference, [*calls, Call(Data((5,), 0.5, 2))], gives=total_of)


def positive(*shapes):
    return [Data(shape, 0, 2) for shape in shapes]


SORTS = [
    Call(s, axis=a, descending=d)
    for s, a in [((9,), 0), ((4, 5), 0), ((0, 2), 1), ((40, 900), 1)]
    for d in (False, True)
]
EINSUMS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("bij, bkj", (2, 2, 3), (2, 4, 3)),
    ("ii", (3, 3)),
    ("iji->ji", (3, 2, 3)),
    ("...i,...i->...", (2, 1, 3), (4, 3)),
    ("i,j", (2,), (3,)),
    ("ij,j->", (2, 1), (3,)),
    ("a...b->b...", (2, 3, 2)),
    ("ij,jk,kl,->li", (2, 3), (3, 2), (2, 3), ()),
    ("ij,jk->ki", (2, 0), (0, 3)),
    ("Ba,aB->a", (2, 3), (3, 2)),
]

CASES = {
    "swapaxes": Case(np.swapaxes, [Call((2, 3, 4), axis1=0, axis2=-1)]),
    "moveaxis": Case(
        np.moveaxis,
        [Call((2, 3, 4), source=s, destination=d) for s, d in [(0, -1), ((2, 0), (0, 1))]],
    ),
    "flatten": Case(
        lambda x, start_dim=0: x.reshape((*x.shape[:start_dim], -1)),
        [Call(()), Call((2, 3)), Call((2, 3, 4), start_dim=1)],
    ),
    "broadcast_arrays": Case(np.broadcast_arrays, [Call((2, 1), (3,), ())]),
    "meshgrid": Case(
        lambda *x, indexing: tuple(np.meshgrid(*x, indexing=indexing)),
        [Call(*s, indexing=i) for s in ([(3,)], [(2,), (3,), (4,)]) for i in ("xy", "ij")],
    ),
    "hstack": Case(np.hstack, [Call([(), (3,)]), Call([(2, 1), (2, 3)])]),
    "vstack": Case(np.vstack, [Call([(3,), (2, 3)])]),
    "split": Case(
        lambda x, **options: tuple(np.split(x, **options)),
        [Call((2, 6), indices_or_sections=cuts, axis=1) for cuts in (1, 3, [1, 4, 9])],
    ),
    "flip": Case(np.flip, [Call((2, 3, 4), axis=axis) for axis in (None, 1, (0, -1))]),
    "roll": Case(
        np.roll,
        [
            Call((3, 4), shift=s, axis=a)
            for s, a in [(5, None), (-1, 0), (1, (0, 1)), ((1, 2), (1, 1))]
        ],
    ),
    "repeat": Case(
        np.repeat, [Call((3, 2), repeats=r, axis=a) for r, a in [(2, None), (0, 1), ([2, 0, 3], 0)]]
    ),
    "tile": Case(
        lambda x, repetitions: np.tile(x, repetitions),
        [Call((2, 3), repetitions=r) for r in [2, (2, 0), (2, 1, 2)]],
    ),
    "pad": Case(
        np.pad,
        [
            *(
                Call((3, 2), pad_width=[(1, 0), (2, 5)], mode=m)
                for m in ("constant", "edge", "reflect", "symmetric", "wrap")
            ),
            Call((2, 0), pad_width=1, constant_values=1),
        ],
    ),
    "tril": matrices(np.tril, "k"),
    "triu": matrices(np.triu, "k"),
    "diagonal": matrices(np.linalg.diagonal, "offset"),
    "diag": Case(np.diag, [Call(s, k=k) for s in [(3,), (3, 4)] for k in (0, 1, -2)]),
    # Sorting and searching
    "argsort": discrete(argsort, SORTS, ORDERED),
    "sort": Case(sort, SORTS, ORDERED),
    "top_k": Case(
        top_k,
        [Call((3, 5), k=2), Call((3, 5), k=0), Call((4, 2), k=4, axis=0, largest=False)],
        ORDERED,
        "several",
    ),
    "searchsorted": discrete(
        np.searchsorted,
        [
            Call(np.int8([2, 0, 1]), (4, 5), side=side, sorter=[1, 2, 0])
            for side in ("left", "right")
        ],
        REALS,
    ),
    "count_nonzero": discrete(
        np.count_nonzero, [Call((4, 5)), Call((4, 5), axis=0, keepdims=True)]
    ),
    "scatter_add": Case(
        scatter_add,
        [
            Call(*positive((3, 4)), indices(i, 3), *positive(v), axis=a)
            for i, v, a in [((5, 2), (5, 2), 0), ((6,), (3, 6), 1), ((4,), (), 0)]
        ],
        NUMBERS,
    ),
    "unique_all": unique(0, 1, 2, 3),
    "unique_counts": unique(0, 3),
    "unique_inverse": unique(0, 2),
    "unique_values": unique(0),
    "isin": discrete(
        np.isin,
        [Call((4, 5), s, invert=i) for s in [(0,), (2, 2)] for i in (False, True)],
        gives="bool",
    ),
    # Arithmetic
    "nan_to_num": Case(np.nan_to_num, [Call((3, 4))], REALS),
    "isclose": discrete(np.isclose, [Call((9, 5), (5,), rtol=0.21, atol=0.53)], WIDE, "bool"),
    "cumulative_sum": running(np.cumulative_sum, include_initial=True),
    "cumulative_prod": running(np.cumulative_prod, include_initial=True),
    "cumsum": running(np.cumsum),
    "cumprod": running(np.cumprod),
    "diff": Case(
        np.diff, [Call((3, 4)), Call((3, 4), n=2, axis=0), Call((3,), n=4)], (*WIDE, "bool")
    ),
    "median": Case(
        np.median,
        [Call((3, 4, 5), axis=a, keepdims=k) for a in (None, 0, (2, 1)) for k in (False, True)],
        FLOATS,
    ),
    # Products
    "tensordot": Case(
        np.tensordot,
        [Call(*positive((2, 3, 2), (3, 2, 2)), axes=a) for a in (0, 2, ((1, 0), (0, 2)))],
        NUMBERS,
    ),
    "vecdot": Case(
        np.vecdot,
        [Call(*positive((2, 1, 3), (4, 3))), Call(*positive((3, 2), (3, 1)), axis=-2)],
        NUMBERS,
    ),
    "dot": Case(
        np.dot,
        [Call(*positive(*s)) for s in [((), (2,)), ((3,), (3,)), ((2, 3), (2, 3, 4))]],
        NUMBERS,
    ),
    "outer": Case(np.outer, [Call((2,), (3,))], NUMBERS),
    "trace": matrices(np.linalg.trace, "offset", dtypes=INEXACT),
    "einsum": Case(np.einsum, [Call(text, *positive(*shapes)) for text, *shapes in EINSUMS], WIDE),
}
