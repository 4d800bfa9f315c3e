"""What version 0.1.0 pickled still opens, and goes on training as it did there."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import pytest

import workbench as wb

SAMPLE = Path(__file__).with_name("samples") / "training.v1.pickle"


def test_training_goes_on():
    saved = pickle.loads(SAMPLE.read_bytes())
    model, adam = saved["model"], saved["adam"]
    model.load_state_dict(saved["weights"])
    adam.load_state_dict(saved["state"])
    for expected in saved["losses"]:
        with wb.GradientTape() as tape:
            loss = model(saved["x"]).square().mean()
        adam.step(tape.gradient(loss, adam.params))
        assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_devices_dtypes_and_functions_are_found():
    assert pickle.loads(SAMPLE.read_bytes())["others"] == [
        *(wb.devices()[0], wb.float16, wb.tanh, wb.clip, wb.einsum, wb.zeros, wb.all_reduce),
        wb.TensorSpec((2,), wb.float32),
    ]


def test_it_opens_before_workbench_is_imported():
    code = f"import pickle; print(pickle.load(open({str(SAMPLE)!r}, 'rb'))['x'].shape)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(5, 3)\n"


def test_weights_and_optimisers_are_pickled_under_public_names():
    adam = wb.optim.Adam([wb.Variable(1.0)])
    steps = pickletools.genops(pickle.dumps((adam, adam.state_dict()), 2))
    modules = {name.split()[0] for op, name, _ in steps if op.name == "GLOBAL"}
    assert {x for x in modules if x.startswith("workbench")} == {"workbench", "workbench.optim"}


@pytest.mark.parametrize(
    ("released_name", "result"),
    [
        (b"workbench._array.dtypes\nFloatLimits", wb.finfo(wb.float32)),
        (b"workbench._array.searching\nUniqueCounts", wb.unique_counts([1, 1])),
    ],
)
def test_the_types_of_results_are_found(released_name, result):
    assert pickle.loads(b"c" + released_name + b"\n.") is type(result)


def test_summaries_rows_of_recordings_and_findings_open():
    saved = pickle.loads(SAMPLE.with_name("results.v1.pickle").read_bytes())
    assert saved["summary"] == wb.summary([4.0, 0.0, 1.0])
    assert (saved["top_k"].values.tolist(), saved["top_k"].indices.tolist()) == ([4, 1], [0, 2])
    root = next(node for node in saved["nodes"] if node.op == "sqrt")
    assert (root.file, root.line, root.scope[0].name) == ("train.py", 4, "head")
    assert saved["values"][root.outputs[0]].shape == (3,)
    assert saved["values"][root.outputs[0]].note is root.site.library is None
    assert (saved["escapes"][0].how, saved["transfers"][0].destination) == ("item()", "cpu:1")
    (finding,) = saved["findings"]
    assert (finding.kind, finding.op, finding.line, finding.index) == ("nonfinite", "sqrt", 4, (1,))
    assert finding.message.startswith("The gradient of `x` is infinite.")
