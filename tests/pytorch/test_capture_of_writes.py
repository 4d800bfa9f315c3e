"""PyTorch writes in place, and nothing that was recorded may change when it does."""

import random

import numpy as np
import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn


def results(rec, op):
    return [rec.value(x.outputs[0]).tolist() for x in rec.nodes if x.op == op]


@pytest.mark.parametrize("shape", [(4, 3), (2, 4, 3)], ids=["tensor", "view"])
def test_an_in_place_relu_leaves_the_layer_before_it_as_it_was(shape):
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(3, 5), nn.ReLU(inplace=True)), torch.randn(shape)
    before = model[0](x)
    (expected,) = torch.autograd.grad(before.relu().square().sum(), before)
    with wb.record() as rec:
        model(x).square().sum().backward()
    assert rec.value("0").tolist() == before.tolist()
    assert rec.value("1").tolist() == before.relu().tolist()
    assert rec.gradient("0").tolist() == expected.tolist()
    assert rec.gradient("1").tolist() == (2 * before.relu()).tolist()


def test_an_assignment_gives_the_tensor_and_its_views_new_values():
    v = torch.tensor(5.0, requires_grad=True)
    with wb.record() as rec:
        x = torch.zeros(3)
        tail = x[1:]
        x[2] = v
        (tail * 3).sum().backward()
    assert results(rec, "aten.zeros") == [[0, 0, 0]]
    assert results(rec, "aten.slice") == [[0, 0]]
    assert results(rec, "torch.overwrite")[:2] == [[0, 0, 5], [0, 5]]
    assert rec.value("x").tolist() == [0, 0, 5]
    assert rec.gradient("v").item() == 3


def test_a_name_goes_to_the_value_that_its_tensor_ends_with():
    with wb.record() as rec:
        x = torch.zeros(2)
        x[0].add_(1)
    assert rec.value("x").tolist() == x.tolist()


def test_a_write_to_some_columns_leaves_the_others_alone():
    with wb.record() as rec:
        left, right = torch.zeros(3, 4).chunk(2, dim=1)
        left.add_(1)
        right.exp()
    assert results(rec, "torch.overwrite") == []


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}], ids=str)
@pytest.mark.parametrize("inside", [True, False], ids=["inside", "after"])
def test_a_step_changes_no_recorded_weight_or_gradient(options, inside):
    w = nn.Parameter(torch.tensor([1.0, 2.0]))
    optimizer = torch.optim.AdamW([w], lr=0.5, **options)

    def update():
        nn.utils.clip_grad_norm_([w], 0.1)
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)

    with wb.record() as rec:
        w.square().sum().backward()
        if inside:
            update()
    update()
    assert rec.value("w").tolist() == [1, 2] != w.tolist()
    assert rec.gradient("w").tolist() == [2, 4]


def through_data(w):
    w.data -= 1


def by_replacing_data(w):
    w.data = w.data - 1


def without_grad(w):
    with torch.no_grad():
        w -= 1


def through_numpy(w):
    w.detach().numpy()[:] -= 1


def through_dlpack(w):
    torch.from_dlpack(w.detach()).sub_(1)


def with_out(w):
    torch.sub(w.detach(), 1, out=w.detach())


@pytest.mark.parametrize(
    "update",
    [through_data, by_replacing_data, without_grad, through_numpy, through_dlpack, with_out],
)
def test_each_step_reads_a_weight_as_it_then_was(update):
    w = nn.Parameter(torch.tensor([5.0]))
    with wb.record() as rec:
        for _ in range(3):
            w.exp()
            update(w)
    read = [rec.value(x.inputs[0]).item() for x in rec.nodes if x.op == "aten.exp"]
    assert read == [5, 4, 3]


@pytest.mark.parametrize("budget", [None, 0])
def test_a_numpy_buffer_that_is_refilled_is_read_anew(budget):
    buffer = np.zeros(2, np.float32)
    batch = torch.from_numpy(buffer)
    with wb.record(budget=budget) as rec:
        for i in range(3):
            buffer[:] = i
            batch.exp()
    buffer[:] = -1
    assert [rec.summary(x.inputs[0]).max for x in rec.nodes] == [0, 1, 2]


def test_running_statistics_are_recorded_as_each_call_read_them():
    norm = nn.BatchNorm1d(1, momentum=0.5)
    with wb.record() as rec:
        for _ in range(2):
            norm(torch.tensor([[3.0], [5.0]]))
    assert [rec.value("running_mean", call=i).item() for i in (0, 1)] == [0, 2]


def test_a_result_that_outlives_the_block_can_be_written_resized_and_freed():
    with wb.record() as rec:
        a, b, c = (torch.full((1000,), float(i)) for i in (1, 2, 3))
        c.untyped_storage().resize_(0)
    a.zero_()
    b.resize_(10**6).zero_()
    assert [rec.summary(name).min for name in "ab"] == [1, 2]
    assert rec.value("c") is None or rec.summary("c").min == 3


def test_a_batch_does_not_hold_its_data_set():
    batch = torch.randn(1000, 100)[3:5, :7]
    with wb.record() as rec:
        batch.exp()
    assert rec.value("batch").tolist() == batch.tolist()
    assert rec.nbytes < 2000


@pytest.mark.parametrize("seed", range(20))
def test_every_op_of_a_random_program_has_the_operands_and_result_that_it_really_had(seed):
    choose = random.Random(seed).choice
    torch.manual_seed(seed)
    pool, expected = [torch.randn(4, 4), torch.from_numpy(np.ones((4, 4), np.float32))], []
    steps = [
        lambda x: pool.append(x.t()),
        lambda x: pool.append(x[choose([slice(None, None, 2), slice(1, None), slice(2)])]),
        lambda x: pool.append(x.detach()),
        lambda x: pool.append(x + 1),
        lambda x: x.mul_(1.5),
        lambda x: x.t_(),
        lambda x: x.__setitem__((slice(None), slice(1)), 7.0),
        lambda x: x.numpy().__imul__(-1),
        lambda x: pool.pop(choose(range(len(pool)))) if len(pool) > 2 else None,
    ]
    with wb.record() as rec:
        for _ in range(60):
            choose(steps)(choose(pool))
            x = choose(pool)
            expected.append((x.tolist(), x.neg().tolist()))
    for x in pool:
        x.zero_()
    negations = [x for x in rec.nodes if x.op == "aten.neg"]
    found = [tuple(rec.value(i).tolist() for i in (*x.inputs, *x.outputs)) for x in negations]
    assert found == expected
