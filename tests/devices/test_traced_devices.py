"""Traced functions on other devices."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench import nn


def trained(wrap, device):
    wb.random.seed(0)
    model = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Dropout(0.1), nn.Linear(8, 1)).to(device)
    optimizer = wb.optim.Adam(model.parameters(), 0.01)

    @wrap
    def step(x, weight):
        with wb.GradientTape() as tape:
            loss = (model(x) ** 2).mean() * weight
            loss = wb.cond(loss > 0.05, lambda x: x * 2, lambda x: x, loss)
        optimizer.step(tape.gradient(loss, model.parameters()))
        return loss

    with wb.placement(copies="error"):
        losses = [step(wb.random.normal((5, 3), device=device), 1 + i / 4) for i in range(3)]
    assert {loss.device for loss in losses} == {device}
    return [*losses, *model.parameters()]


def assert_trains_alike(device):
    for found, expected in zip(
        trained(wb.function, device), trained(lambda f: f, device), strict=True
    ):
        assert_allclose(found, expected, rtol=1e-5, atol=1e-7)


def test_a_training_step_on_the_gpu(gpu):
    assert_trains_alike(gpu)


def test_a_training_step_on_a_logical_cpu(cpus):
    assert_trains_alike(cpus[1])


def test_a_training_step_on_a_queue(cpus):
    with wb.asynchronous():
        assert_trains_alike(cpus[1])


def test_a_training_step_on_a_custom_device(gated):
    gated.gate.set()
    assert_trains_alike(gated)
    assert "tanh" in gated.ran


def test_a_queued_call_returns_before_its_ops_have_run(gated):
    f = wb.function(lambda x: wb.exp(x) + 1)
    x = wb.asarray([0.0], device=gated)
    with wb.asynchronous():
        y = f(x)
    assert gated.ran == []
    gated.gate.set()
    assert y.tolist() == [2]


def test_copies_are_made_and_recorded_at_each_call(cpus):
    w = wb.asarray([1.0, 2.0], device=cpus[1])
    f = wb.function(lambda x: (w * x).to_device(cpus[2]))
    assert f(wb.ones(2)).device is cpus[2]
    with wb.record() as recording:
        f(wb.ones(2))
    assert [one.reason for one in recording.transfers] == ["implicit", "requested"]
    with wb.placement(copies="error"), pytest.raises(RuntimeError, match="copies are refused"):
        f(wb.ones(2))


def test_the_device_block_and_a_moved_model_are_noticed(cpus):
    model = nn.Linear(2, 2)
    f = wb.function(lambda scale: model.weight * scale)
    assert f(2.0).device is cpus[0]
    with wb.device(cpus[2]):
        assert f(2.0).device is cpus[2]
    model.to(cpus[1])
    assert f(2.0).device is cpus[1]


def test_replicas(cpus):
    replicas, w = wb.ParallelDevice(cpus[:2]), wb.Variable([1.0, 2.0])

    def f(x):
        with wb.GradientTape() as tape:
            total = wb.all_reduce((x * w).sum() * 2, "sum")
            loss = replicas.unpack(total)[1]
        return total, tape.gradient(loss, w)

    x = replicas.pack([wb.asarray([1.0, 1.0]), wb.asarray([2.0, 3.0])])
    total, gradient = wb.function(f)(x)
    assert [float(part) for part in replicas.unpack(total)] == [22, 22]
    assert_array_equal(gradient, f(x)[1])
    with pytest.raises(ValueError, match="differ in length"):
        wb.function(f)(replicas.pack([wb.ones(1), wb.ones(2)]))
