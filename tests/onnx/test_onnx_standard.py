"""The node tests that the installed onnx package generates."""

import re
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from onnx_models import assert_same, run_in_onnxruntime

import workbench as wb

pytestmark = pytest.mark.slow

# No runtime is bound to these cases' stored answers, so each is held to something else.
RANDOM = re.compile(r"test_bernoulli(_double)?(_expanded)?")
# The graph spells out log(1 + tiny), which is 0 in its dtype; the answer is from a formula.
ROUNDS_AWAY = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?")
# The answer has NumPy's float16 roundings, and onnxruntime misses it by the same two last bits.
HALF_ATTENTION = re.compile(r"test_attention_4d_causal_fp16(_expanded)?")


def arrays(given):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in given]


def judge(case, by_name):
    model = wb.onnx.load(case.model)
    ((inputs, expected),) = [map(arrays, data) for data in case.data_sets]
    feeds = dict(zip(model.inputs, inputs, strict=True))
    found = [x.numpy() for x in model(**feeds).values()]
    if RANDOM.fullmatch(case.name):
        assert (found[0].dtype, found[0].shape) == (expected[0].dtype, expected[0].shape)
        assert set(found[0].flat) <= {0, 1}
        return "random"
    verdict = "as another runtime"
    if ROUNDS_AWAY.fullmatch(case.name):
        expected = ReferenceEvaluator(case.model).run(None, feeds)
    elif HALF_ATTENTION.fullmatch(case.name):
        expected = run_in_onnxruntime(by_name[case.name.removesuffix("_expanded")].model, feeds)
    else:
        verdict = "passed"
    for ours, theirs in zip(found, expected, strict=True):
        # The standard's own runner gives bfloat16 two last bits.
        rtol = max(case.rtol, 2**-6) if ours.dtype.name == "bfloat16" else case.rtol
        assert_same([ours], [theirs], rtol, case.atol)
    return verdict


def test_each_case_is_right_or_refused():
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        by_name = {case.name: case for case in collect_testcases()}
    verdicts, wrong = Counter(), {}
    for name, case in by_name.items():
        try:
            verdicts[judge(case, by_name)] += 1
        except NotImplementedError:
            verdicts["refused"] += 1
        except Exception as error:
            wrong[name] = str(error)[:300]
    print(f"onnx {onnx.__version__}: {dict(verdicts)} of {len(by_name)}")
    assert not wrong
    assert verdicts["passed"] >= max(900, 0.78 * len(by_name))
