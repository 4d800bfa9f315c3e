"""`Graph.source`: the kernel of a fused node, for reading."""

import pytest

import workbench as wb
from workbench import _core


def listings(f, *args, dialect):
    graph = wb.function(f).graph(*args)
    return [graph.source(node, dialect) for node in graph.nodes]


def mixed(x, counts):
    """Several dtypes, each with functions of its own, and a reduction."""
    y = wb.nn.softplus(x.astype("float64") / 3).astype(x.dtype)
    return wb.where(wb.maximum(counts // 2, 1) > x, y, 1).max(-1)


def mixed_listing(dialect):
    counts = wb.ones((4, 8), wb.int32)
    (source,) = listings(mixed, wb.ones((4, 8)), counts, dialect=dialect)
    return source


def test_it_has_a_line_for_each_op_and_nothing_that_it_does_not_use():
    (source,) = listings(
        lambda x, b: wb.exp(x + b) * 2, wb.ones((4, 8)), wb.ones(8), dialect="cuda"
    )
    lines = [line.strip() for line in source.splitlines()]
    start = lines.index("const float x0 = in0[i];")
    assert lines[start + 1 : start + 6] == [
        "const float x1 = in1[i1 * in1_stride1];",
        "const float v0 = x0 + x1;  // add",
        "const float v1 = exp(v0);  // exp",
        "const float v2 = v1 * x2;  // multiply",
        "out0[i] = v2;",
    ]
    assert "float x2," in lines
    assert "float16" not in source
    assert len(lines) < 30


@pytest.mark.parametrize(
    ("dialect", "words"),
    [("cuda", ["__global__", "__syncthreads()"]), ("opencl", ["__kernel", "barrier("])],
)
def test_it_is_in_the_words_of_its_dialect(dialect, words):
    assert all(word in mixed_listing(dialect) for word in words)


def test_kernels_that_differ_in_one_respect_keep_their_own_listings():
    def variants():
        return [
            listings(f, wb.ones((4, 8), dtype), wb.ones(shape, dtype), dialect=dialect)[0]
            for f in (lambda x, y: (x + y) * x, lambda x, y: (x - y) * x, lambda x, y: (x + y) * y)
            for dtype in (wb.float32, wb.float64)
            for shape in ((4, 8), (8,), (4, 1))
            for dialect in ("cuda", "opencl")
        ]

    first = variants()
    assert len(set(first)) == len(first)
    assert variants() == first


def test_a_driver_compiles_it_as_it_stands(gpu):
    assert _core.compile_on(gpu, mixed_listing(str(gpu).partition(":")[0]))


def test_other_nodes_and_complex_numbers_have_none():
    assert listings(lambda x: x @ x, wb.ones((2, 2)), dialect="cuda") == [None]
    assert listings(lambda x: x * x + x, wb.asarray([1j]), dialect="cuda") == [None]


def test_an_unknown_dialect():
    with pytest.raises(ValueError, match="must be 'cuda' or 'opencl', not 'metal'"):
        listings(wb.exp, wb.ones(2), dialect="metal")
