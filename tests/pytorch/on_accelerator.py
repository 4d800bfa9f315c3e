"""Checks the capture on a device that is not the CPU. `test_capture_on_a_device` runs it."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import accelerator
import pytest
import torch
from torch import nn

import workbench as wb

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(inplace=True), nn.Linear(4, 1))
x = torch.randn(5, 3)


def assert_close(found, expected):
    found, expected = astuple(found), astuple(expected)
    assert found[:4] == pytest.approx(expected[:4], rel=1e-5, abs=1e-6)
    assert found[4:] == expected[4:]


def step(device, budget=None):
    copy = nn.Sequential(nn.Linear(3, 4), nn.ReLU(inplace=True), nn.Linear(4, 1)).to(device)
    copy.load_state_dict(model.state_dict())
    optimizer, batch = torch.optim.SGD(copy.parameters(), foreach=False), x.to(device)
    accelerator.waits.clear()
    with wb.record(budget=budget) as rec:
        copy(batch).square().sum().backward()
        optimizer.step()
        assert accelerator.waits == []
    return rec


def test_nothing_waits_in_the_block_and_the_values_are_the_cpus():
    expected, rec = step("cpu"), step("accel")
    assert {node.device for node in rec.nodes} == {"accel:0"}
    for name in ("0", "1", "0.weight", "2.bias"):
        assert rec.value(name).tolist() == expected.value(name).tolist()
        assert rec.gradient(name).tolist() == expected.gradient(name).tolist()
    assert rec.nodes[next(x.forward for x in rec.nodes if "threshold" in x.op)].op == "aten.relu_"


def test_what_another_thread_overwrites_is_not_shown():
    there = x.to("accel")
    with wb.record() as rec, ThreadPoolExecutor() as pool:
        kept, lost = there + 1, there + 2
        pool.submit(lost.zero_).result()
    assert rec.value("kept").tolist() == kept.cpu().tolist()
    assert rec.value("lost") is None


def test_past_the_budget_nothing_waits_either():
    expected, rec = step("cpu"), step("accel", budget=0)
    for name in ("0", "1", "0.weight"):
        for part in ("value", "gradient"):
            assert_close(rec.summary(name, part), expected.summary(name, part))


def test_a_summary_on_the_device_finds_what_is_not_finite():
    data = torch.tensor([[3e38, -3e38, 0], [math.inf, math.nan, 3e38]])
    there = data.to("accel")
    with wb.record(budget=0) as rec:
        there.clone()
    assert_close(rec.summary("there"), wb.summary(wb.asarray(data)))


def test_placement_lists_each_copy_at_its_line():
    w = torch.ones(3, requires_grad=True)
    with wb.record() as rec:
        for _ in range(2):
            batch = x.to("accel")
        loss = (batch * w.to("accel")).sum()
        loss.backward()
        batch.cpu()
        loss.item()
    assert [
        (t.source, t.destination, t.nbytes, t.reason, t.site.source) for t in rec.transfers
    ] == [
        *[("cpu:0", "accel:0", 60, "requested", 'batch = x.to("accel")')] * 2,
        ("cpu:0", "accel:0", 12, "requested", 'loss = (batch * w.to("accel")).sum()'),
        ("accel:0", "cpu:0", 12, "gradient", "loss.backward()"),
        ("accel:0", "cpu:0", 60, "requested", "batch.cpu()"),
        ("accel:0", "cpu:0", 4, "read", "loss.item()"),
    ]
    data, _ = wb.show(rec, "placement")._repr_mimebundle_()
    (repeat,) = next(x for x in data.values() if isinstance(x, dict))["overview"]["repeats"]
    assert repeat["headline"] == "`x` crosses twice from cpu:0 to accel:0, unchanged."
    assert repeat["advice"] == 'Copy it once, with `x.to("accel:0")`, and keep the copy.'
