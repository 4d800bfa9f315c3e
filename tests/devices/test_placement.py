"""Where ops run, and what is copied on the way, on logical CPUs."""

import copy
import gc
import pickle
import threading

import numpy as np
import pytest

import workbench as wb
from workbench import nn

pytestmark = pytest.mark.usefixtures("cpus")


def ledger(recording):
    return [(x.source, x.destination, x.nbytes, x.reason) for x in recording.transfers]


def test_logical_cpus_are_listed_and_labelled():
    assert list(map(str, wb.devices()[:4])) == ["cpu:0", "cpu:1", "cpu:2", "cpu:3"]
    x = wb.ones(3, device="CPU:3")
    assert "logical" in x.device.description
    assert pickle.loads(pickle.dumps(x.device)) is x.device
    wb.set_logical_cpus(4)  # A set-up cell that runs twice.
    assert x.device is wb.devices()[3]
    wb.set_logical_cpus(2)
    assert (x + 1).to_device("cpu").tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match=r"the CPUs are: cpu:0, cpu:1\. wb.set_logical_cpus"):
        wb.device("cpu:3")
    with pytest.raises(ValueError, match="set_logical_cpus: the count must be from 1 to 64, not 0"):
        wb.set_logical_cpus(0)
    with pytest.raises(OverflowError, match=r"set_logical_cpus: count .* more than 64 bits"):
        wb.set_logical_cpus(2**70)


def test_each_has_a_memory_account_and_copies_are_real(cpus):
    x = wb.ones(1000)
    before = [device.nbytes for device in cpus]
    y = x.to_device("cpu:2")
    view = y[::2]
    assert [device.nbytes - n for device, n in zip(cpus, before, strict=True)][1:] == [0, 4000, 0]
    assert not np.shares_memory(x.numpy(), y.numpy())
    del y, view
    assert cpus[2].nbytes == before[2]


@pytest.mark.parametrize("count", [4, 1000, 2**20 + 1])
def test_what_a_logical_cpu_holds_is_not_counted_on_the_first(count, cpus):
    x = wb.ones(count)
    gc.collect()
    before = cpus[0].nbytes
    y = x.to_device("cpu:1")
    assert cpus[0].nbytes == before
    del y
    assert cpus[0].nbytes == before


MAKERS = {
    "asarray": lambda **on: wb.asarray([1, 2], **on),
    "a number": lambda **on: wb.asarray(2.0, **on),
    "an array": lambda **on: wb.asarray(np.ones(2), wb.float32, **on),
    "zeros": lambda **on: wb.zeros(2, **on),
    "eye": lambda **on: wb.eye(3, **on),
    "arange": lambda **on: wb.arange(3, **on),
    "linspace": lambda **on: wb.linspace(0, 1, 3, **on),
    "fftfreq": lambda **on: wb.fft.fftfreq(4, **on),
    "normal": lambda **on: wb.random.normal(3, mean=1, **on),
    "bernoulli": lambda **on: wb.random.bernoulli(0.5, 3, **on),
    "categorical": lambda **on: wb.random.categorical([0.0, 1.0], 3, **on),
    "permutation": lambda **on: wb.random.permutation(4, **on),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_new_tensor_is_made_in_place(make):
    found = []
    for block, arguments in [(None, {}), ("cpu:1", {}), (None, {"device": "cpu:1"})]:
        wb.random.seed(0)
        with wb.record() as recording, wb.device(block), wb.placement(copies="error"):
            found.append(make(**arguments))
        assert not recording.transfers
    assert [str(x.device) for x in found] == ["cpu:0", "cpu:1", "cpu:1"]
    assert found[0].tolist() == found[1].tolist() == found[2].tolist()


def test_an_op_follows_its_inputs_unless_a_block_says_otherwise():
    a, b = wb.ones(4, device="cpu:1"), wb.ones(4, device="cpu:2")
    with wb.record() as recording:
        assert (a * 2 + [1, 2, 3, 4])[[0, 1]].device == "cpu:1"
        assert wb.zeros_like(b).device == "cpu:2"
        assert (a + b).device == "cpu:1"
        with wb.device("cpu:3"):
            assert (a * a).device == "cpu:3"
            with wb.device(None):
                assert (-b).device == "cpu:2"
        a.to_device("cpu")
    assert ledger(recording) == [
        ("cpu:2", "cpu:1", 16, "implicit"),
        ("cpu:1", "cpu:3", 16, "implicit"),
        ("cpu:1", "cpu:0", 16, "requested"),
    ]
    first = recording.transfers[0]
    assert (first.file, first.site.source) == (__file__, 'assert (a + b).device == "cpu:1"')
    assert [node.device for node in recording.nodes if node.op == "negative"] == ["cpu:2"]


def test_the_policy_for_copies():
    a, b = wb.ones(4), wb.ones(4, device="cpu:1")
    with wb.placement(copies="warn"), pytest.warns(UserWarning, match="16 bytes") as caught:
        nn.mse_loss(a, b)
    assert [warning.filename for warning in caught] == [__file__]
    with wb.placement(copies="error"):
        message = r'add: a tensor of shape \(4,\) is on cpu:1 .* \.to_device\("cpu:0"\)'
        with pytest.raises(RuntimeError, match=message), wb.placement(soft=False):
            a + b
        with pytest.raises(RuntimeError, match="copies are refused"):
            wb.asarray(1.0) * b
        assert (a + b.to_device("cpu")).tolist() == [2] * 4
    assert (a + b).tolist() == [2] * 4
    with pytest.raises(ValueError, match="copies is 'silent', 'warn' or 'error', not 'no'"):
        wb.placement(copies="no")


def test_blocks_belong_to_their_thread():
    a, b, found = wb.ones(1), wb.ones(1, device="cpu:1"), []
    with wb.device("cpu:2"), wb.placement(copies="error"):
        thread = threading.Thread(target=lambda: found.append(a + b))
        thread.start()
        thread.join()
    assert found[0].device == "cpu:0"


def test_copies_are_differentiable_to_any_order_in_both_modes():
    def f(x):
        return wb.sin(x.to_device("cpu:1")).to_device("cpu:2") * x

    assert wb.check_grad(f, wb.asarray([0.3, -1.2]), order=2, modes=("reverse", "forward"))


def test_a_gradient_goes_back_the_way_that_its_value_came():
    w, idle = wb.Variable(wb.ones(2, device="cpu:1")), wb.Variable(wb.ones(2, device="cpu:3"))
    with wb.record() as recording, wb.placement(copies="error"):
        with wb.GradientTape() as tape:
            loss = (w.to_device("cpu:2") ** 2).sum()
        with wb.device("cpu:0"):
            gradients = tape.gradient(loss, [w, idle], unconnected="zero")
    assert [(str(x.device), x.tolist()) for x in gradients] == [
        ("cpu:1", [2, 2]),
        ("cpu:3", [0, 0]),
    ]
    assert ledger(recording) == [
        ("cpu:1", "cpu:2", 8, "requested"),
        ("cpu:2", "cpu:1", 8, "gradient"),
    ]


def test_an_update_leaves_its_target_where_it_is():
    w, x = wb.Variable(wb.ones(2, device="cpu:1")), wb.ones(2, device="cpu:1")
    with wb.device("cpu:2"):
        step = wb.ones(2)
        w -= step
        x[0] = step[0] * 5
        w.assign(w + x)
        assert wb.Variable(x).device == "cpu:2"
    assert [(str(y.device), y.tolist()) for y in (w, x)] == [("cpu:1", [5, 1])] * 2
    assert w.assign([7, 8]).device == w.assign(wb.ones(2)).device == "cpu:1"


@pytest.mark.parametrize("optimizer", [wb.optim.SGD, wb.optim.Adam, wb.optim.AdamW])
def test_a_model_that_is_moved_trains_as_before_with_no_copies(optimizer):
    def train(device):
        wb.random.seed(0)
        model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))
        trainer = optimizer(model.parameters(), lr=0.1)
        x = wb.random.normal((8, 3), device=device)
        assert model.to(device) is model
        for _ in range(3):
            with wb.record() as recording, wb.placement(copies="error"):
                with wb.GradientTape() as tape:
                    loss = nn.cross_entropy(model(x), [0, 1] * 4, label_smoothing=0.1)
                gradients = tape.gradient(loss, trainer.params)
                trainer.step(wb.optim.clip_grad_norm(gradients, 1.0)[0])
            trainer.lr *= 0.5
        assert not recording.transfers
        assert {str(x.device) for x in model.state_dict().values()} == {device}
        return [x.tolist() for x in model.state_dict().values()]

    assert train("cpu:1") == train("cpu:0")


def test_a_recording_opens_where_its_devices_are_not(tmp_path):
    with wb.record() as saved:
        wb.ones(2, device="cpu:3") + wb.ones(2)
    wb.save(tmp_path / "a.wb", saved)
    wb.set_logical_cpus(1)
    loaded = wb.load(tmp_path / "a.wb")
    assert ledger(loaded) == [("cpu:0", "cpu:3", 8, "implicit")]
    assert loaded.transfers[0].line == saved.transfers[0].line
    assert (loaded.nodes[-1].device, loaded.value(loaded.nodes[-1].outputs[0]).tolist()) == (
        "cpu:3",
        [2, 2],
    )
    assert "image/png" in loaded._repr_mimebundle_()[0]


def test_a_copied_model_and_optimiser_stay_on_their_device():
    model = nn.Linear(2, 2).to("cpu:1")
    model, optimizer = copy.deepcopy((model, wb.optim.Adam(model.parameters())))
    with wb.placement(copies="error"):
        optimizer.step([wb.ones_like(p) for p in model.parameters()])
    assert model.weight.device == "cpu:1"


def test_linspace_follows_its_ends():
    assert wb.linspace(0, wb.asarray(1.0, device="cpu:1"), 3).device == "cpu:1"
