"""Devices written in Python."""

import gc
import threading
import weakref

import numpy as np
import pytest

import workbench as wb
from workbench import nn


class Rounding(wb.CustomDevice):
    """Keeps NumPy arrays, with floats rounded to 16 bits."""

    def copy_in(self, x):
        return x.numpy().astype(np.float16) if wb.isdtype(x.dtype, "real floating") else x.numpy()


class Listening(wb.CustomDevice):
    def __init__(self, *args, refuses=()):
        super().__init__(*args)
        self.heard, self.refuses = [], refuses

    def supports(self, op):
        return op.name not in self.refuses

    def execute(self, op, *inputs):
        self.heard.append(op)
        return super().execute(op, *inputs)


def test_a_device_that_rounds():
    with Rounding() as device:
        x = wb.asarray([1.0, 2048.0])
        y = x + 1
    assert (y.device, y.dtype, y.tolist()) == (device, wb.float32, [2, 2048])
    assert wb.summary(y / 3).mean == pytest.approx(np.mean((y / 3).tolist()), rel=1e-12)
    gradient = wb.grad(lambda w: (w.to_device(device) / 3).sum())(wb.ones(1))
    assert (gradient.item(), gradient.device) == (float(np.float16(1 / 3)), "cpu:0")


def test_it_is_found_by_name_and_counts_its_bytes():
    first, second = Rounding(), Rounding("Half:3", "sixteen bits")
    assert (str(first), str(second), second.description) == ("rounding:0", "half:3", "sixteen bits")
    x = wb.ones(10, device="rounding")
    assert x.device is first
    assert first.nbytes == 40
    again = Rounding()  # A cell that runs twice.
    assert next(device for device in wb.devices() if device == "rounding:0") is again
    assert (x + 1).device is first


def test_execute_is_told_of_each_primitive_and_no_tape_sees_inside():
    device = Listening()
    x = wb.asarray([[1.0, 2.0]], device=device)
    with wb.record() as recording:
        a, b = wb.unstack(x.sum(axis=0))
    assert (a.item(), b.item()) == (1, 2)
    assert [node.op for node in recording.nodes] == [op.name for op in device.heard]
    total = device.heard[0]
    assert (total.name, total.attributes) == ("sum", {"axis": (0,), "keepdims": False})
    assert (total.inputs, total.results) == ((((1, 2), wb.float32),), (((2,), wb.float32),))


def test_what_it_does_not_support_is_left_to_soft_placement():
    device = Listening(refuses=["exp"])
    x = wb.asarray([0.0, 1.0], device=device)
    for function in (wb.exp, lambda x: x[x > 0], wb.fft.rfft):
        with wb.record() as recording:
            assert function(x).device is device
        assert "fallback" in {transfer.reason for transfer in recording.transfers}
    with wb.placement(soft=False), pytest.raises(RuntimeError, match=r"exp: .*on listening:0"):
        wb.exp(x)


def test_a_refusal_in_the_backward_pass_names_the_op():
    x = wb.asarray([0.0, 1.0], device=Listening(refuses=["cos"]))
    message = r"gradient: there is no kernel for cos of float32 on listening:0"
    with wb.placement(soft=False), pytest.raises(RuntimeError, match=message):
        wb.grad(lambda x: wb.sin(x).sum())(x)


def test_a_model_trains_on_it_as_on_the_cpu():
    def train(device):
        wb.random.seed(0)
        with wb.device(device):
            model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8, 2))
            optimizer = wb.optim.Adam(model.parameters())
            for _ in range(2):
                with wb.GradientTape() as tape:
                    loss = nn.cross_entropy(model(wb.random.normal((2, 1, 4, 4))), [0, 1])
                optimizer.step(tape.gradient(loss, model.parameters()))
        return [w.tolist() for w in model.parameters()]

    assert train(Listening()) == train("cpu")


class RefusalError(Exception):
    pass


@pytest.mark.parametrize("method", ["copy_in", "copy_out", "execute", "supports"])
@pytest.mark.parametrize("mode", ["plain", "queued", "replica", "queued replica"])
def test_an_exception_reaches_the_caller_and_the_device_goes_on(method, mode):
    def refuse(*_):
        raise RefusalError(method)

    def work():
        with wb.asynchronous("queued" in mode):
            y = wb.ones(2).to_device(home) + 1
            return (home.unpack(y)[1] if "replica" in mode else y).tolist()

    device = Listening()
    home = wb.ParallelDevice(["cpu", device]) if "replica" in mode else device
    setattr(device, method, refuse)
    with pytest.raises(RefusalError, match=method):
        work()
    delattr(device, method)
    assert work() == [2, 2]
    wb.synchronize()


def test_what_it_returns_is_checked():
    device = Listening()
    x = wb.ones(2, device=device)
    for result, function, error, message in [
        (None, abs, TypeError, "execute of listening:0 returned None"),
        (np.ones(3), abs, ValueError, r"gave the shape \(3,\) for a value of \(2,\)"),
        (np.ones(2), lambda x: wb.unstack(x)[0], TypeError, "must give a tuple of 2"),
        ("text", abs, TypeError, "numbers, not text"),
    ]:
        device.execute = lambda op, *inputs, result=result: result
        with pytest.raises(error, match=message):
            function(x).numpy()
    device.execute = lambda op, *inputs: op()
    with pytest.raises(TypeError, match="abs: takes 1 inputs, not 0"):
        abs(x)


def test_a_name_is_checked():
    for name, message in [("cpu:7", "built-in"), ("a b", "is like 'mine'"), ("", "is like")]:
        with pytest.raises(ValueError, match=message):
            Rounding(name)


def test_what_it_keeps_is_let_go():
    kept = []

    class Watched(wb.CustomDevice):
        def copy_in(self, x):
            kept.append(weakref.ref(array := np.array(x)))
            return array

    with Watched(), wb.asynchronous():
        assert (wb.ones(2) + 1).sum().item() == 4
    gc.collect()
    assert kept
    assert not any(reference() is not None for reference in kept)


def test_threads_queues_and_replicas_share_devices_without_deadlock():
    devices = [Rounding(f"shared:{i}") for i in range(2)]
    both, totals = wb.ParallelDevice(devices), []

    def work(index):
        with wb.asynchronous(index % 2):
            x = wb.zeros(2, device=devices[index // 2])
            for _ in range(20):
                x = both.unpack(wb.all_reduce(x.to_device(both) + 1, "mean"))[index % 2]
            totals.append(x.tolist())

    threads = [threading.Thread(target=work, args=(i,), daemon=True) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert totals == [[20, 20]] * 4


@pytest.mark.parametrize("use", [repr, hash, wb.Device.__enter__, wb.ones(1).to_device])
def test_using_it_before_it_is_made_is_an_error(use):
    class Hasty(wb.CustomDevice):
        def __init__(self):
            use(self)

    with pytest.raises(RuntimeError, match=r"until it has called super\(\).__init__"):
        Hasty()
