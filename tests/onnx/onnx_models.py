"""Small models written as text, and onnxruntime as the oracle."""

import numpy as np
import onnx
import onnxruntime

import workbench as wb

onnxruntime.set_default_logger_severity(4)


def parse(text, opset=18, after="", **initializers):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} main {text} {after}")
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def run_in_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options).run(None, inputs)


def assert_same(found, expected, rtol=1e-4, atol=1e-5):
    for ours, theirs in zip(found, expected, strict=True):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol, atol)


def assert_agrees_with_onnxruntime(model, **inputs):
    assert_same(wb.onnx.load(model)(**inputs).values(), run_in_onnxruntime(model, inputs))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)
