"""PyTorch writes in place, and nothing that was recorded may change when it does."""

import random
import sys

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


def test_a_gradient_that_numpy_fills_in_a_backward_pass():
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(context, gradient):
            filled = torch.zeros_like(gradient)
            filled.numpy()[:] = 2 * context.saved_tensors[0].detach().numpy()
            return filled

    w = torch.tensor([1.0, 2, 3], requires_grad=True)
    with wb.record() as rec:
        Square.apply(w).sum().backward()
    assert rec.gradient("w").tolist() == [2, 4, 6]


def test_a_gradient_that_numpy_clips_before_the_step():
    w = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.SGD([w], 1)
    with wb.record() as rec:
        (w * 5).sum().backward()
        gradient = w.grad.numpy()
        w.grad.norm()
        np.clip(gradient, -1, 1, out=gradient)
        optimizer.step()
    (update,) = (x for x in rec.nodes if x.op == "aten.add_")
    assert rec.value(update.inputs[1]).tolist() == [1, 1]
    assert rec.gradient("w").tolist() == [5, 5]


def test_a_sample_shows_what_numpy_wrote_to_that_part_of_the_data_set():
    data = np.zeros((3, 2), np.float32)
    samples = torch.from_numpy(data)
    with wb.record() as rec:
        samples[0]
        data[2] = 7
        samples[1], samples[2]
        data[0] = 1
        samples[1] + samples.sum()
    assert results(rec, "aten.select") == [[0, 0], [0, 0], [7, 7], [0, 0]]
    (total,) = (x for x in rec.nodes if x.op == "aten.sum")
    assert rec.value(total.inputs[0]).tolist() == data.tolist()


def test_a_storage_that_is_freed_and_filled_again():
    with wb.record() as rec:
        x = torch.arange(1000.0) + 1
        x.untyped_storage().resize_(0)
        x.untyped_storage().resize_(4000)
        x.zero_()
    assert results(rec, "aten.add") == [list(range(1, 1001))]


def test_a_collective_writes_though_its_schema_does_not_say_so(monkeypatch):
    distributed = torch.distributed
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        with wb.record() as rec:
            gathered = torch.zeros(3)
            distributed.all_gather([gathered], torch.ones(3))
            gathered.neg()
    finally:
        distributed.destroy_process_group()
    assert results(rec, "aten.zeros") == [[0, 0, 0]]
    (negation,) = (x for x in rec.nodes if x.op == "aten.neg")
    assert rec.value(negation.inputs[0]).tolist() == [1, 1, 1]
