"""PyTorch's values cannot be computed again, so those past the budget go to disk."""

import threading

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn


def step(**options):
    torch.manual_seed(0)
    layers = nn.Linear(30, 40), nn.ReLU(inplace=True), nn.Linear(40, 40), nn.Linear(40, 1)
    model, x = nn.Sequential(*layers), torch.randn(2, 50, 30)
    optimizer = torch.optim.Adam(model.parameters())
    with wb.record(**options) as rec:
        for _ in range(2):
            model(x)[:, ::10].square().sum().backward()
            optimizer.step()
    return rec


def everything(rec):
    found = ((rec.value(x.id), rec.gradient(x.id)) for x in rec.values)
    return [[None if x is None else x.numpy().tobytes() for x in pair] for pair in found]


@pytest.mark.parametrize("budget", [1, 2**14, 2**17])
def test_every_value_and_gradient_is_the_same_at_any_budget(budget):
    whole, rec = step(), step(budget=budget)
    assert [x.op for x in rec.nodes] == [x.op for x in whole.nodes]
    assert everything(rec) == everything(whole)
    assert rec.nbytes <= budget < rec.spilled_bytes
    assert wb.explain(rec).unchecked is None


def test_views_are_written_once():
    with wb.record(budget=1) as rec:
        torch.ones(2**18).view(512, 512).t()[:300]
    assert rec.spilled_bytes == 2**20


def test_a_spilled_tensor_that_another_thread_changes_is_read_anew():
    x = torch.ones(100)
    with wb.record(budget=1) as rec:
        x.sum()
        (thread := threading.Thread(target=x.zero_)).start()
        thread.join()
        x.sum()
    assert [rec.value(node.inputs[0]).sum().item() for node in rec.nodes] == [100, 0]


def test_some_modules_keep_what_they_take_and_give_and_the_rest_is_summarised():
    whole, rec = step(), step(modules=["2"])
    for name in ("1", "2", "2.weight", "2.bias"):
        assert rec.value(name).tolist() == whole.value(name).tolist()
        assert rec.gradient(name).tolist() == whole.gradient(name).tolist()
    assert rec.gradient("3") is rec.gradient("0.weight") is None
    for name in ("0", "3", "0.weight"):
        assert rec.value(name) is None
        assert rec.summary(name, "gradient") == whole.summary(name, "gradient")
