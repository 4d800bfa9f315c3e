"""Exported functions give the same numbers in onnxruntime."""

import contextlib

import numpy as np
import pytest
from cases import CASES
from onnx_models import assert_same, normal, run_in_onnxruntime
from test_ops import OPS, draw

import workbench as wb
from workbench import nn
from workbench._base import trees
from workbench.onnx._writers import WRITERS

X = normal(3, 4)


def assert_exports(function, example, *others):
    """Other inputs than the example's show that nothing was frozen."""
    proto = wb.onnx.export(function, *example)
    for args in (example, *others):
        arrays = [leaf for leaf in trees.leaves(args) if isinstance(leaf, np.ndarray)]
        tensors = [wb.asarray(x) if isinstance(x, np.ndarray) else x for x in trees.leaves(args)]
        expected = trees.leaves(function(*trees.rebuild(args, tensors)))
        feeds = {port.name: x for port, x in zip(proto.graph.input, arrays, strict=True)}
        assert_same(run_in_onnxruntime(proto, feeds), expected)
        assert_same(wb.onnx.load(proto)(**feeds).values(), expected)


def test_a_graph_function_exports_and_a_loaded_model_traces():
    model = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 2))
    traced = wb.function(lambda x, scale: model(x) * scale)
    assert_exports(traced, (X, 0.5), (X + 1, 0.5))
    loaded = wb.onnx.load(wb.onnx.export(traced, X, 0.5))
    again = wb.function(loaded)
    for x in (X, X + 1):
        assert_same(again(x).values(), loaded(x).values())
    assert again.trace_count == 1


def assert_row_exports(name, dtype):
    rng = np.random.default_rng(0)
    for call in CASES[name].calls:
        example, other = (draw(list(call.operands), dtype, rng) for _ in range(2))
        if all(1 <= np.size(leaf) <= 1000 for leaf in trees.leaves(example)):
            attributes = {key: dtype if x is ... else x for key, x in call.attributes.items()}
            if "complex" in str(attributes):
                continue
            assert_exports(lambda *args, a=attributes: OPS[name](*args, **a), example, other)


@pytest.mark.parametrize("name", sorted(set(WRITERS) & set(CASES) - {"to_device"}))
def test_each_op_that_has_a_writer(name):
    assert_row_exports(name, next(d for d in ("float32", "int32") if d in CASES[name].dtypes))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
def test_every_other_op_is_right_or_refused(dtype):
    wrong = {}
    for name in (name for name, case in CASES.items() if dtype in case.dtypes):
        try:
            assert_row_exports(name, dtype)
        except NotImplementedError:
            continue
        except Exception as error:
            wrong[name] = " ".join(str(error).split())[:200]
    assert not wrong


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.TransformerEncoderLayer(4, 2, 8), (2, 3, 4)),
        (
            lambda: nn.Sequential(
                nn.Conv2d(3, 4, 2, padding="same"),
                nn.BatchNorm2d(4),
                nn.ReLU(),
                nn.MaxPool2d(2),
                nn.Flatten(),
                nn.Dropout(),
                nn.Linear(36, 2),
            ),
            (2, 3, 6, 6),
        ),
    ],
)
def test_a_network(make, shape):
    assert_exports(make().eval(), (normal(*shape),), (1 - normal(*shape),))


def test_norms():
    assert_exports(lambda x: x / wb.linalg.vector_norm(x, axis=1, keepdims=True), (X,), (X + 1,))


def test_a_gradient():
    w, labels = wb.Variable(normal(4, 5)), np.array([0, 4, 4])
    gradient = wb.grad(lambda x, y: nn.cross_entropy(nn.gelu(wb.tanh(x) @ w), y))
    assert_exports(gradient, (X, labels), (-X, labels[::-1].copy()))


def test_a_custom_gradient_exports_its_values():
    rounded = wb.custom_gradient(lambda x: (wb.round(x), lambda g: g))
    assert_exports(lambda x: rounded(x) * 2, (X,), (X * 3,))


def test_names_and_weights_survive(tmp_path):
    layer = nn.Sequential(nn.Linear(4, 2))

    def predict(x, extra, scale):
        return {"scores": layer(x + extra["shift"]) * scale, "same": x}

    wb.onnx.export(predict, X, {"shift": X}, 2.0, path=tmp_path / "f.onnx")
    model = wb.onnx.load(tmp_path / "f.onnx")
    assert (list(model.inputs), list(model.outputs)) == (["x", "extra_shift"], ["scores", "same"])
    assert model.state_dict().keys() == layer.state_dict().keys()
    assert_same(model(X, -X).values(), [layer(X * 0) * 2, X])


def test_a_full_disk_leaves_the_old_file_whole(run_python, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(b"the old model")
    error = run_python(f"""
        import resource
        wb.onnx.export(wb.tanh, wb.ones(1))  # So that no import meets the limit.
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        try:
            wb.onnx.export(wb.nn.Linear(64, 64), wb.ones(64), path={str(path)!r})
        except OSError as error:
            print(error)
    """)
    assert "File too large" in error
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: b"the old model"}


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda x: f(x), wb.function])
@pytest.mark.parametrize("dropout", [0, 0.5])
def test_the_model_and_the_random_state_stay_as_they_were(wrap, dropout):
    model = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(dropout))
    before = {name: x.tolist() for name, x in model.state_dict().items()}
    wb.random.seed(0)
    with pytest.raises(NotImplementedError) if dropout else contextlib.nullcontext():
        wb.onnx.export(wrap(model), X)
    draw = wb.random.uniform().item()
    wb.random.seed(0)
    assert draw == wb.random.uniform().item()
    assert {name: x.tolist() for name, x in model.state_dict().items()} == before


def test_a_module_that_sets_itself_up_in_its_first_call_still_does():
    class Centred(nn.Module):
        def __init__(self):
            self.centre, self.is_set = wb.Variable(0.0), False

        def forward(self, x):
            if not self.is_set:
                self.centre.assign(1.0)
                self.is_set = True
            return x - self.centre

    model = Centred()
    wb.onnx.export(model, X)
    assert (model.centre.item(), model.is_set) == (0, False)
    assert_same([model(X)], [X - 1])


def stored_and_read(x):
    state = wb.Variable(wb.zeros((3, 4)))
    state += x
    return state * 2


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x.sum() > 0 else -x, "a value that Python reads from an input"),
        (lambda x: wb.asarray(np.sin(x.numpy())), "a value that Python reads from an input"),
        (lambda x: wb.cond(x.sum() > 0, x.sin, x.cos), "a value that Python reads from an input"),
        (
            wb.function(lambda x: wb.cond(x.sum() > 0, x.sin, x.cos)),
            "a value that Python reads from an input",
        ),
        (
            wb.function(lambda x: wb.while_loop(lambda y: y.max() < 9, lambda y: y + 1, x)),
            "a value that Python reads from an input",
        ),
        (wb.function(lambda x: nn.dropout(x, 0.5)), "random numbers"),
        (lambda x: x[x > 0], "a shape that depends on an input's values"),
        (lambda x: nn.dropout(x, 0.5), "random numbers"),
        (stored_and_read, "a variable that is read after an input changed it"),
        (lambda x: wb.cumprod(wb.nextafter(x, 0), 0), "the op nextafter.*\n.*running_product"),
    ],
)
def test_what_would_be_wrong_is_refused(function, cause, tmp_path):
    with pytest.raises(NotImplementedError, match=f"{cause}.*, at test_onnx_export.py line"):
        wb.onnx.export(function, X, path=tmp_path / "f.onnx")
    assert not list(tmp_path.iterdir())


def test_results_must_be_tensors():
    with pytest.raises(TypeError, match="output_1 must be a tensor, not str"):
        wb.onnx.export(lambda x: (x, "done"), X)
    with pytest.raises(ValueError, match="returned no tensor"):
        wb.onnx.export(lambda x: None, X)
