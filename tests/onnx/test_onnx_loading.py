"""The loaded model as a module, and what loading refuses."""

import copy
import gzip
import sys

import numpy as np
import onnx
import pytest
from onnx_models import assert_same, normal, parse

import workbench as wb

DENSE = """(float[batch, 2, 3] x) => (float[batch, 4] y) {
    ["/flatten/Shape"] size = Shape<end = 1>(x)
    ["/flatten/Concat"] shape = Concat<axis = 0>(size, rest)
    ["/flatten/Reshape"] flat = Reshape(x, shape)
    ["/head/dense/MatMul"] product = MatMul(flat, w)
    ["/head/dense/Add"] total = Add(product, b)
    ["/head/Relu"] y = Relu(total)
}"""
X, W, B = normal(5, 2, 3), normal(6, 4), normal(4)
Y = np.maximum(X.reshape(5, 6) @ W + B, 0)


@pytest.fixture
def proto():
    return parse(DENSE, w=W, b=B, rest=[-1])


@pytest.fixture
def model(proto):
    return wb.onnx.load(proto)


def test_inputs_go_by_name_or_in_order_with_any_dynamic_size(model):
    assert_same([model(x=X)["y"], model(X[:2].astype(float))["y"]], [Y, Y[:2]])
    assert model.inputs["x"].shape == ("batch", 2, 3)
    assert repr(model) == "Model(x: float32[batch, 2, 3] → y: float32[batch, 4]; 28 weights)"


def test_a_deep_copy_has_weights_of_its_own(model):
    twin = copy.deepcopy(model)
    model.variables[1].assign(B + 1)
    assert_same(twin(X).values(), [Y])


def test_its_weights_train(model):
    assert [w.name for w in model.variables] == list(model.state_dict()) == ["w", "b"]
    optimizer = wb.optim.SGD(model.parameters(), lr=0.1)
    with wb.GradientTape() as tape:
        loss = model(X)["y"].sum()
    optimizer.step(tape.gradient(loss, model.variables))
    assert_same([model.variables[1]], [B - np.float32(0.1) * (Y > 0).sum(0, np.float32)])
    assert model(X)["y"].sum() < loss


def test_forward_mode_and_second_derivatives():
    text = "(double[3] x) => (double[3] y) { t = Tanh(x) y = LogSoftmax(t) }"
    model = wb.onnx.load(parse(text))
    wb.check_grad(lambda x: model(x)["y"], wb.asarray([0.3, -1.0, 2.0], wb.float64), order=2)


def test_names_are_scopes_and_shape_arithmetic_leaves_no_trace(model):
    x = wb.asarray(X)
    with wb.record() as recording:
        model(x)
    nodes = [node for node in recording.nodes if node.op != "read"]
    assert [(node.op, [scope.name for scope in node.scope[1:]]) for node in nodes] == [
        ("reshape", ["flatten", "Reshape"]),
        ("matmul", ["head", "dense", "MatMul"]),
        ("add", ["head", "dense", "Add"]),
        ("relu", ["head", "Relu"]),
    ]
    assert nodes[1].scope[:3] == nodes[2].scope[:3]
    assert not recording.escapes


def test_on_another_device_nothing_is_copied_back(model):
    wb.set_logical_cpus(2)
    try:
        model.to("cpu:1")
        with wb.placement(copies="error"), wb.asynchronous(), wb.record() as recording:
            y = model(X)["y"]
        assert {str(y.device)} == {node.device for node in recording.nodes} == {"cpu:1"}
        assert all(copy.destination == "cpu:1" for copy in recording.transfers)
        assert_same([y], [Y])
    finally:
        wb.set_logical_cpus(1)


def test_settings_and_statistics_are_not_trained():
    text = """(float[1, 2, 2, 2] x) => (float[1, 2, 4, 4] y) {
        normal = BatchNormalization(x, gain, shift, mean, variance)
        scales = Concat<axis = 0>(ones, twos)
        large = Resize(normal, , scales)
        y = Pow(large, val_3)
    }"""
    arrays = dict.fromkeys(["gain", "shift", "mean", "variance", "ones"], np.ones(2, np.float32))
    model = wb.onnx.load(parse(text, **arrays, twos=arrays["ones"] * 2, val_3=np.float32(2)))
    trained = {w.name: w.trainable for w in model.variables}
    assert trained == {"gain": True, "shift": True, "mean": False, "variance": False}


def test_extra_outputs(proto):
    outputs = wb.onnx.load(proto, extra_outputs=["flat", "shape"])(X)
    assert_same(outputs.values(), [Y, X.reshape(5, 6), np.array([5, -1])])
    with pytest.raises(
        ValueError, match=r"no node makes 'prodct'; the nearest names are \['product"
    ):
        wb.onnx.load(proto, extra_outputs=["prodct"])


def test_writing_to_an_output_changes_no_weight():
    model = wb.onnx.load(parse("() => (float[4] y) { y = Identity(forward) }", forward=B))
    y = model()["y"]
    y += 1
    assert_same([model()["y"]], [B])


def test_a_weight_listed_as_an_input_is_a_default():
    model = wb.onnx.load(parse("(float[4] x, float[4] b) => (float[4] y) { y = Add(x, b) }", b=B))
    assert_same([model(B)["y"], model(B, b=-B)["y"]], [2 * B, 0 * B])


@pytest.mark.parametrize(
    ("args", "named", "kind", "message"),
    [
        ((), {}, TypeError, r"lacks 'x'; it takes \{'x': float32\[batch, 2, 3\]\}"),
        ((X,), {"z": X}, TypeError, "has no input 'z'"),
        ((X,), {"x": X}, TypeError, "got 'x' twice"),
        ((X, X), {}, TypeError, "got 2 inputs"),
        ((X[0],), {}, ValueError, r"input 'x': it must be float32\[batch, 2, 3\], not of shape"),
        ((X * 1j,), {}, TypeError, "not complex64"),
    ],
)
def test_bad_inputs(model, args, named, kind, message):
    with pytest.raises(kind, match=message):
        model(*args, **named)


def test_an_error_names_its_node_and_closes_its_scopes():
    model = wb.onnx.load(parse(DENSE, w=W[:5], b=B, rest=[-1]))
    with wb.record() as recording:
        with pytest.raises(ValueError, match="in the MatMul node '/head/dense/MatMul': matmul: "):
            model(X)
        wb.exp(1.0)
    assert recording.nodes[-1].scope == ()


def test_all_that_is_unsupported_is_listed():
    text = """(float[4] x, string[1] words, bool c) => (float[4] y) {
        a = local.Mystery(x)
        b = local.Mystery(a)
        d = Cast<to = 17>(b)
        e = RandomNormalLike<seed = 1.0>(x)
        f = ScatterND<reduction = "mul">(x, x, x)
        y = If(c) <then_branch = t () => (float[4] u) { u = Unique(x) },
                   else_branch = o () => (float[4] v) { v = Identity(x) }>
    }"""
    with pytest.raises(NotImplementedError) as refusal:
        wb.onnx.load(parse(text))
    assert str(refusal.value).split("\n  ")[1:] == [
        "ScatterND with reduction='mul'",
        "the attribute seed of RandomNormalLike",
        "the dtype float8e4m3fn",
        "the dtype string",
        "the operator Unique",
        "the operator local.Mystery (2 times)",
    ]


def test_opsets_outside_the_range():
    text = "(float[4] x) => (float[4] y) { a = Relu(x) y = Clip<min = 0.5>(a) }"
    with pytest.raises(NotImplementedError, match=r"supported:\n  Clip as of opset 9 [^\n]*$"):
        wb.onnx.load(parse(text, opset=9))
    with pytest.raises(NotImplementedError, match="opset 999"):
        wb.onnx.load(parse(text, opset=999))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("y = Relu(z)", "needs 'z', which nothing before it makes"),
        ("z = Relu(x)", "output needs 'y'"),
        ("y = Relu(x) y = Relu(x)", "'y' is made twice"),
        ("y = Add(x)", "cannot have 1 inputs"),
        ("y = Gather(, x)", "lacks its input data"),
        ("y = Concat(x)", "lacks its attribute axis"),
        ("y = Softmax<axis = 1.5>(x)", "attribute 'axis' that is unknown or of the wrong type"),
    ],
)
def test_invalid_graphs(nodes, cause):
    with pytest.raises(ValueError, match=f"the model is not valid: .*{cause}"):
        wb.onnx.load(parse(f"(float[4] x) => (float[4] y) {{ {nodes} }}"))


def test_external_data(proto, tmp_path):
    path, data = tmp_path / "modèle 1.onnx", tmp_path / "weights.bin"
    onnx.save(proto, path, save_as_external_data=True, location=data.name, size_threshold=0)
    assert_same(wb.onnx.load(path)(X).values(), [Y])
    with pytest.raises(ValueError, match="is in an external file; give the model's path"):
        wb.onnx.load(onnx.load(path, load_external_data=False))
    data.write_bytes(data.read_bytes()[:50])
    with pytest.raises(ValueError, match=r"external data of|is damaged"):
        wb.onnx.load(path)
    data.unlink()
    with pytest.raises(ValueError, match=r"cannot read the external data of .*weights\.bin"):
        wb.onnx.load(path)


def save_with_data_at(proto, path, location):
    """Saves a model whose weights are in `location`, and gives the bytes that belong there."""
    path.parent.mkdir(parents=True)
    onnx.save(proto, path, save_as_external_data=True, location="data", size_threshold=0)
    for tensor in proto.graph.initializer:
        tensor.external_data[0].value = location
    path.write_bytes(proto.SerializeToString())
    data = path.with_name("data").read_bytes()
    path.with_name("data").unlink()
    return data


@pytest.mark.parametrize("location", ["link", "folder/private", "../private", "{}/private"])
def test_external_data_is_not_read_from_outside_the_folder(proto, tmp_path, location):
    path = tmp_path / "model" / "model.onnx"
    (tmp_path / "private").write_bytes(save_with_data_at(proto, path, location.format(tmp_path)))
    path.with_name("link").symlink_to(tmp_path / "private")
    path.with_name("folder").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="the model's folder"):
        wb.onnx.load(path)
    # Nor does it help that the model itself is a link to the same place.
    path.symlink_to(path.rename(tmp_path / "model.onnx"))
    with pytest.raises(ValueError, match="the model's folder"):
        wb.onnx.load(path)


def test_a_model_in_the_hugging_face_cache_loads(proto, tmp_path):
    path, blobs = tmp_path / "snapshots" / "0a1b" / "onnx" / "model.onnx", tmp_path / "blobs"
    blobs.mkdir()
    (blobs / "2c3d").write_bytes(save_with_data_at(proto, path, "model.onnx_data"))
    path.rename(blobs / "4e5f")
    path.symlink_to("../../../blobs/4e5f")
    path.with_name("model.onnx_data").symlink_to("../../../blobs/2c3d")
    assert_same(wb.onnx.load(path)(X).values(), [Y])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it has no graph"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html>", "web page"),
        (b"PK\x03\x04\x14\x00", "zip archive"),
        (gzip.compress(b"model", mtime=0), "gzip"),
    ],
)
def test_files_that_are_not_models(tmp_path, content, cause):
    (path := tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        wb.onnx.load(path)


def test_a_file_cut_anywhere_is_refused(proto, tmp_path):
    del proto.opset_import[1:]
    content, path = proto.SerializeToString(), tmp_path / "model.onnx"
    for size in range(len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"onnx\.load: .*model\.onnx is not a"):
            wb.onnx.load(path)


@pytest.mark.slow
def test_a_changed_byte_gives_a_model_or_an_error_of_ours(proto, tmp_path):
    content, path, messages = proto.SerializeToString(), tmp_path / "model.onnx", []
    for at in range(len(content)):
        for flip in (1, 0x80):
            path.write_bytes(content[:at] + bytes([content[at] ^ flip]) + content[at + 1 :])
            try:
                wb.onnx.load(path)(X)
            except (IndexError, NotImplementedError, TypeError, ValueError) as error:
                messages.append(str(error))
    assert messages
    assert [message for message in messages if not message.startswith("onnx")] == []


def test_what_is_no_path(tmp_path):
    with pytest.raises(TypeError, match="needs a path or a ModelProto, not int"):
        wb.onnx.load(3)
    with pytest.raises(FileNotFoundError):
        wb.onnx.load(tmp_path / "absent.onnx")


def test_without_the_package_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"from the extra \[onnx\]"):
        wb.onnx.load("model.onnx")
