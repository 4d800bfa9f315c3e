"""PyTorch tells a recording nothing of these writes. A value is then right, or says it is lost."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn


def on_another_thread(write, x):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write, x).result()


def through_a_capsule(x):
    torch.from_dlpack(torch.utils.dlpack.to_dlpack(x)).add_(5)


WRITES = {
    "thread": lambda x: on_another_thread(lambda x: x.detach().add_(5), x),
    "thread, data": lambda x: on_another_thread(lambda x: x.data.neg_(), x),
    "thread, numpy": lambda x: on_another_thread(lambda x: x.detach().numpy().fill(7), x),
    "capsule": through_a_capsule,
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


def is_lost(rec, value):
    has_nothing = rec.value(value) is None and rec.summary(value) is None
    return has_nothing and "another thread or library" in rec.values[value].note


def node_of(rec, op):
    return next(x for x in rec.nodes if x.op == op)


@each_write
@pytest.mark.parametrize("then", [torch.Tensor.sum, torch.Tensor.zero_], ids=["read", "written"])
def test_an_overwritten_result_and_its_views_are_lost_and_the_rest_is_kept(write, then):
    x = torch.arange(4.0, dtype=torch.float64) + 1
    with wb.record() as rec:
        y = x * 2
        z = y.view(2, 2).exp()
        write(y)
        then(y)
    assert is_lost(rec, node_of(rec, "aten.mul").outputs[0])
    assert is_lost(rec, node_of(rec, "aten.view").outputs[0])
    assert rec.value("x").tolist() == [1, 2, 3, 4]
    assert rec.value("z").tolist() == z.tolist()


@each_write
def test_a_result_that_only_the_recording_still_has_is_checked(write):
    with wb.record() as rec:
        write(torch.ones(3))
    assert is_lost(rec, node_of(rec, "aten.ones").outputs[0])


@each_write
def test_a_look_during_the_block_keeps_a_value_unless_it_is_used_after_the_write(write):
    with wb.record() as rec:
        unused, used = torch.ones(3), torch.full((3,), 2.0)
        assert rec.value(node_of(rec, "aten.full").outputs[0]).tolist() == [2, 2, 2]
        write(unused), write(used)
        used.sum()
    assert rec.value(node_of(rec, "aten.ones").outputs[0]).tolist() == [1, 1, 1]
    assert is_lost(rec, node_of(rec, "aten.sum").inputs[0])


def test_a_step_on_another_thread_costs_the_weights_and_the_report_says_so(tmp_path):
    model = nn.Sequential(nn.Linear(3, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    with wb.record() as rec:
        model(torch.ones(1, 3)).sum().backward()
        on_another_thread(torch.optim.SGD.step, optimizer)
    wb.save(tmp_path / "step.wb", rec)
    for recording in rec, wb.load(tmp_path / "step.wb"):
        assert recording.value("0.weight") is None
        assert recording.gradient("0.weight").tolist() == [[1, 1, 1]] * 2
        assert "Another thread or library" in str(wb.explain(recording))


def test_a_fused_lstm_loses_nothing_though_its_backward_op_writes_to_its_workspace():
    model = nn.LSTM(4, 8)
    with wb.record() as rec:
        model(torch.ones(5, 2, 4))[0].sum().backward()
    assert all(rec.value(x) is not None for node in rec.nodes for x in node.outputs)


def test_an_overwritten_gradient_is_lost():
    w = torch.ones(3, requires_grad=True)
    with wb.record() as rec:
        (w * 2).sum().backward()
        WRITES["thread"](w.grad)
    assert rec.gradient("w") is None


@pytest.mark.parametrize("size", [1, 63, 64, 65, 2**20 + 1, 3 * 2**20])
def test_a_checksum_sees_any_one_bit_and_is_the_same_in_parallel(size):
    rng, x = random.Random(size), torch.zeros(size, dtype=torch.uint8)
    original = wb._core.checksum(x.data_ptr(), size, False)
    for at in [0, size - 1, *(rng.randrange(size) for _ in range(20))]:
        x[at] = 1 << rng.randrange(8)
        serial, parallel = (wb._core.checksum(x.data_ptr(), size, p) for p in (False, True))
        assert serial == parallel != original
        x[at] = 0


def test_a_checksum_sees_elements_change_places():
    x = torch.arange(2**19, dtype=torch.float64)
    orders = [x, -x, x.flip(0), x.roll(1), x.roll(8), x.roll(2**17)]
    assert len({wb._core.checksum(y.data_ptr(), y.nbytes, True) for y in orders}) == len(orders)
