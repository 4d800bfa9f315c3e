"""Programs resize, replace and swap a model's parts while they run."""

import gc

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 3))


def step(model):
    model.zero_grad()
    model(torch.randn(6, 4)).square().sum().backward()


def assert_names_are_current(rec, model):
    for name, x in model.named_parameters():
        assert rec.value(name).tolist() == x.tolist()
        assert rec.gradient(name).tolist() == x.grad.tolist()


def test_a_lazy_model_is_trained():
    model = nn.Sequential(nn.LazyLinear(5), nn.LazyBatchNorm1d(), nn.LazyLinear(2))
    with wb.record() as rec:
        step(model)
    assert_names_are_current(rec, model)


def grow(model):
    model[2].weight.data, model[2].bias.data = torch.randn(7, 5), torch.randn(7)


def replace_the_head(model):
    model[2] = nn.Linear(5, 7)


def assign_weights(model):
    model.load_state_dict({name: -x for name, x in model.state_dict().items()}, assign=True)


@pytest.mark.parametrize("change", [grow, replace_the_head, assign_weights])
def test_names_follow_a_change_between_two_steps(model, change):
    with wb.record() as rec:
        step(model)
        change(model)
        step(model)
    assert_names_are_current(rec, model)
    assert rec.value("2", call=0).shape == (6, 3)
    assert rec.value("2").shape == (6, len(model[2].bias))


def test_parameters_can_be_swapped_while_their_recording_lives(model):
    gc.disable()
    try:
        with wb.record() as rec:
            step(model)
        weight, before = model[0].weight, model[0].weight.tolist()
        torch.utils.swap_tensors(weight, nn.Parameter(torch.zeros(5, 4)))
    finally:
        gc.enable()
    assert rec.value("0.weight").tolist() == before != weight.tolist()


def test_the_parameters_that_a_functional_call_leaves_out_are_not_missed(model):
    given = {name: x.detach().clone().requires_grad_() for name, x in model.named_parameters()}
    with wb.record() as rec:
        torch.func.functional_call(model, given, torch.randn(6, 4)).sum().backward()
    assert not wb.explain(rec)


def test_master_weights_get_their_gradients_by_assignment(model):
    masters = [x.detach().double().requires_grad_() for x in model.parameters()]
    optimizer = torch.optim.SGD(masters, 0.1)
    with wb.record() as rec:
        step(model)
        for master, x in zip(masters, model.parameters(), strict=True):
            master.grad = x.grad.double()
        optimizer.step()
    assert not wb.explain(rec)
