"""A device made of several: packing, ops on every component, collectives and their gradients."""

import copy
import pickle
import threading

import numpy as np
import pytest

import workbench as wb
from workbench import nn


@pytest.fixture
def pair(cpus):
    return wb.ParallelDevice(cpus[:2])


def parts(x):
    return [part.tolist() for part in x.device.unpack(x)]


def test_an_op_runs_on_every_component(pair):
    x = pair.pack([[1.0, 2.0], wb.asarray([3.0, 4.0])])
    y = x * 2 + wb.asarray([10.0, 20.0]) + pair.replica_ids()
    assert (y.device, y.shape, y.dtype) == (pair, (2,), wb.float32)
    assert parts(y) == [[12, 24], [17, 29]]
    assert [part.device for part in pair.unpack(y)] == ["cpu:0", "cpu:1"]
    assert "cpu:1: Tensor([17., 29.])" in repr(y)


def test_the_same_components_are_the_same_device(pair):
    assert wb.ParallelDevice(["cpu:0", "cpu:1"]) is pair
    assert wb.ParallelDevice(["cpu:1", "cpu:0"]) is not pair
    assert wb.ones(1, device=str(pair)).device is pair
    assert pickle.loads(pickle.dumps(pair)) is pair
    assert pair.components == ("cpu:0", "cpu:1")


def test_what_comes_in_is_replicated_and_is_in_the_ledger(pair):
    with wb.record() as recording:
        x = wb.asarray([1.0, 2.0]).to_device(pair)
    assert parts(x) == [[1, 2], [1, 2]]
    assert [(t.source, t.destination, t.nbytes) for t in recording.transfers] == [
        ("cpu:0", "cpu:1", 8)
    ]
    with pair:
        made = [wb.zeros(2), wb.asarray([1, 2]), wb.asarray(3.0), wb.random.normal(2)]
    for one in made:
        assert parts(one)[0] == parts(one)[1]


def test_the_components_run_at_once():
    meeting = threading.Barrier(3, timeout=60)

    class Sociable(wb.CustomDevice):
        def execute(self, op, *inputs):
            meeting.wait()
            return super().execute(op, *inputs)

    trio = wb.ParallelDevice([Sociable(f"sociable:{i}") for i in range(3)])
    assert parts(trio.replica_ids() + 1) == [1, 2, 3]


@pytest.mark.parametrize("size", [4, 2**16], ids=["in turn", "on threads"])
@pytest.mark.parametrize("queued", [False, True])
def test_a_failing_replica_names_itself_and_the_device_goes_on(pair, size, queued):
    x = pair.pack([wb.ones(size), wb.zeros(size)])
    with wb.asynchronous(queued):
        with pytest.raises(IndexError, match=rf"{size}.*in replica 1, on cpu:1"):
            parts(wb.take(x, pair.pack([[0], [size]])))
        assert parts((x + 1).sum()) == [2 * size, size]


def test_mistakes_are_named(pair):
    x = pair.replica_ids()
    for mistake, error, message in [
        (lambda: pair.pack([1]), ValueError, "pack: .* has 2 components, but 1 tensor was given"),
        (lambda: pair.pack([1, 2.0]), TypeError, "number 0 is int64 and number 1 is float32"),
        (lambda: pair.pack([1, [2]]), ValueError, "as many axes"),
        (lambda: pair.pack([x, x]), RuntimeError, "cannot leave as one"),
        (x.item, RuntimeError, r"cannot leave as one; take them with x.device.unpack\(x\)"),
        (x.cpu, RuntimeError, "cannot leave as one"),
        (lambda: wb.ones((), wb.int64).__iadd__(x), RuntimeError, "cannot leave as one"),
        (lambda: wb.ParallelDevice([]), ValueError, "from 1 to 64 devices, not 0"),
        (lambda: wb.ParallelDevice("cpu"), TypeError, "a list of devices"),
        (lambda: wb.ParallelDevice(["cpu", "cpu:0"]), ValueError, "cpu:0 is listed twice"),
        (lambda: wb.ParallelDevice([pair]), ValueError, "parallel itself"),
        (lambda: wb.all_reduce(wb.ones(1)), TypeError, "all_reduce: .* not one on cpu:0"),
        (lambda: wb.all_reduce(x, "median"), ValueError, "not 'median'"),
        (lambda: wb.all_reduce(pair.pack([[1], [2, 3]])), ValueError, r"not \(1,\), \(2,\)"),
        (lambda: wb.broadcast(x, 2), ValueError, "from 0 to 1, not 2"),
    ]:
        with pytest.raises(error, match=message):
            mistake()


RAGGED = {
    "arithmetic": lambda x: x * x + 1,
    "mean": lambda x: x.mean(axis=0),
    "var": lambda x: x.var(),
    "a product": lambda x: x.T @ x,
    "a slice": lambda x: x[1:, ::-1],
    "a mask": lambda x: x[x > 2],
    "reshape": lambda x: x.reshape(-1),
    "flatten": lambda x: x.flatten(),
    "concat": lambda x: wb.concat([x, x]),
    "softmax": lambda x: nn.softmax(x, axis=0),
    "einsum": lambda x: wb.einsum("ij,ik->jk", x, x),
    "a registered op": lambda x: wb.linalg.svdvals(x),
    "ones_like": lambda x: wb.ones_like(x) * x,
    "cumsum": lambda x: x.cumsum(0),
    "sort": lambda x: wb.sort(x, axis=0),
}


@pytest.mark.parametrize("rows", [(3, 3), (2, 4)], ids=["even", "ragged"])
@pytest.mark.parametrize("function", RAGGED.values(), ids=RAGGED)
def test_values_and_gradients_are_those_of_each_component_alone(pair, function, rows):
    given = [wb.arange(2.0 * n).reshape(n, 2) ** 1.5 for n in rows]
    x = pair.pack(given)
    assert x.shape == ((3, 2) if rows == (3, 3) else (None, 2))
    gradient = wb.grad(lambda x: (function(x) ** 2).sum())
    for work in (function, gradient):
        for found, alone in zip(pair.unpack(work(x)), map(work, given), strict=True):
            np.testing.assert_array_equal(found, alone)


def test_a_ragged_tensor_has_no_one_size_yet_can_be_a_target(pair):
    x, unused = pair.pack([[1.0], [2.0, 3.0]]), pair.pack([[1.0, 1.0], [1.0]])
    assert (x.size, x.nbytes, x.ndim) == (None, None, 1)
    with pytest.raises(TypeError, match="differ in length"):
        len(x)
    with wb.GradientTape() as tape:
        tape.watch([x, unused])
        y = x * x
    assert list(map(parts, tape.gradient(y, [x, unused], unconnected="zero"))) == [
        [[2], [4, 6]],
        [[0, 0], [0]],
    ]
    x += 1
    assert parts(x) == [[2], [3, 4]]


def test_collectives(pair):
    x = pair.pack([[1.0, 5.0], [3.0, 2.0]])
    wanted = {"sum": [4, 7], "mean": [2, 3.5], "prod": [3, 10], "min": [1, 2], "max": [3, 5]}
    for how, result in wanted.items():
        assert parts(wb.all_reduce(x, how)) == [result, result]
    assert parts(wb.all_gather(pair.pack([[1], [2, 3]]))) == [[1, 2, 3]] * 2
    assert parts(wb.all_gather(pair.replica_ids())) == [[0, 1]] * 2
    assert parts(wb.broadcast(x, root=1)) == [[3, 2]] * 2
    tree = wb.all_reduce({"x": x, "absent": None})
    assert (parts(tree["x"]), tree["absent"]) == ([[4, 7]] * 2, None)


@pytest.mark.parametrize(
    "collective",
    [wb.all_gather, wb.broadcast, wb.all_reduce, lambda x: wb.all_reduce(x, "max"), lambda x: x],
)
@pytest.mark.parametrize("queued", [False, True])
def test_derivatives_through_collectives(pair, collective, queued):
    def function(a, b, shared):
        y = collective(wb.sin(pair.pack([a, b]) * shared)) * (pair.replica_ids() + 1)
        return wb.concat([part.cpu() for part in pair.unpack(y * y)])

    with wb.asynchronous(queued):
        wb.check_grad(function, *map(wb.asarray, ([0.1, 0.9], [0.5, 0.3], 1.5)), order=2)


def test_what_every_replica_uses_has_the_sum_of_their_gradients(pair):
    for shared in (wb.asarray(1.0), wb.exp(0.0), wb.ones(1, device="cpu:3")):
        gradient = wb.grad(lambda w: (pair.replica_ids() + w).sum())(shared)
        assert (gradient.item(), gradient.device) == (2, shared.device)


def train(device, split, reduce, queued=False):
    wb.random.seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 4)).to(device)
    optimizer = wb.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(20):
        x, labels = wb.random.normal((64, 8)), wb.random.integers(0, 4, 64)
        with wb.asynchronous(queued):
            with wb.GradientTape() as tape:
                loss = nn.cross_entropy(model(split(x)), split(labels))
            optimizer.step(reduce(tape.gradient(loss, model.parameters())))
    return model.parameters()


@pytest.mark.parametrize("queued", [False, True])
def test_data_parallel_training_matches_one_device(cpus, queued):
    four = wb.ParallelDevice(cpus)

    def split(x):
        return four.pack(wb.split(x, 4))

    alone = train("cpu", lambda x: x, lambda gradients: gradients)
    mirrored = train(four, split, lambda gradients: wb.all_reduce(gradients, "mean"), queued)
    central = train("cpu", split, lambda gradients: [g / 4 for g in gradients], queued)
    for wanted, copies, one in zip(alone, mirrored, central, strict=True):
        assert all(copy == parts(copies)[0] for copy in parts(copies))
        np.testing.assert_allclose(parts(copies)[0], wanted, rtol=0, atol=1e-5)
        np.testing.assert_allclose(one, wanted, rtol=0, atol=1e-5)


def test_a_gpu_can_be_a_component(cpus, gpu):
    mixed = wb.ParallelDevice([gpu, cpus[1]])
    x = mixed.pack([[3.0, 1.0], [2.0, 4.0]])
    assert parts(wb.all_reduce(wb.sort(x + 1))) == [[5, 9]] * 2


@pytest.mark.parametrize("budget", [0, 2**20])
@pytest.mark.parametrize("second", [[0.0, 9.0], [0.0, 9.0, 4.0]], ids=["even", "ragged"])
def test_a_recording_can_be_looked_at_and_saved(pair, tmp_path, budget, second):
    w = wb.Variable(1.0)
    with wb.record(budget=budget) as recording:
        with wb.GradientTape() as tape:
            x = pair.pack([[1.0, 4.0], second])
            loss = wb.sqrt(x * w).sum()
        tape.gradient(loss, w)
    wb.save(tmp_path / "run.wb", recording)
    for one in (recording, wb.load(tmp_path / "run.wb")):
        packed = one.values[next(node for node in one.nodes if node.op == "pack").outputs[0]]
        assert packed.shape == x.shape
        assert one.summary(packed.id).std == pytest.approx(np.std([1, 4, *second]))
        assert (wb.explain(one)[0].kind, wb.explain(one)[0].op) == ("nonfinite", "sqrt")
        for view in ("graph", "tape"):
            assert wb.show(one, view)._repr_mimebundle_()[0]["image/png"]


def test_a_draw_for_a_packed_tensor_differs_by_replica_and_a_seed_repeats_it(pair):
    x = wb.ones(64, device=pair)
    draws = [
        lambda: nn.dropout(x),
        lambda: wb.random.normal(mean=x, device=pair),
        lambda: wb.random.categorical(x, 64),
        lambda: wb.random.permutation(x.cumsum(0)),
    ]
    for draw in draws:
        wb.random.seed(0)
        first, second = parts(draw())
        wb.random.seed(0)
        assert first != second
        assert parts(draw()) == [first, second]
    assert wb.random.bernoulli(pair.pack([[0.5], [0.5, 0.5]])).shape == (None,)


def test_a_trained_model_can_be_copied_and_can_leave(pair):
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)).to(pair)
    optimizer = wb.optim.Adam(model.parameters())

    def step(x, combine):
        with wb.GradientTape() as tape:
            loss = (model(x) ** 3).sum()
        optimizer.step(combine(tape.gradient(loss, model.parameters())))

    x = pair.pack([wb.random.normal((4, 2)), wb.random.normal((4, 2))])
    step(x, wb.all_reduce)
    twin = copy.deepcopy(model)
    replicas = {name: parts(value) for name, value in twin.state_dict().items()}
    assert replicas["1.running_mean"][0] != replicas["1.running_mean"][1]
    for name, value in model.to("cpu").state_dict().items():
        np.testing.assert_allclose(value, np.mean(replicas[name], axis=0), rtol=1e-6, atol=1e-8)
    step(pair.unpack(x)[0], list)
    assert optimizer.state_dict()["0.exp_avg"].device == "cpu:0"

    twin[1].bias += pair.replica_ids()
    with pytest.raises(ValueError, match=r"replicas of 1\.bias differ"):
        twin.to("cpu")
    assert twin[0].weight.device is pair

    counting = nn.BatchNorm1d(2).to(pair)
    counting.num_batches_tracked += pair.replica_ids()
    with pytest.raises(ValueError, match="replicas of num_batches_tracked differ"):
        counting.to("cpu")


def test_batch_norm_keeps_statistics_for_uneven_shares(pair):
    shares = [wb.random.normal((3, 2)), wb.random.normal((5, 2))]
    together, alone = nn.BatchNorm1d(2).to(pair), [nn.BatchNorm1d(2) for _ in shares]
    expected = [layer(x).tolist() for layer, x in zip(alone, shares, strict=True)]
    assert parts(together(pair.pack(shares))) == expected
    assert parts(together.running_var) == [layer.running_var.tolist() for layer in alone]


def test_repeat_does_not_read_its_count_from_the_replicas(pair):
    assert parts(wb.repeat(pair.pack([[1], [2]]), 2)) == [[1, 1], [2, 2]]


def test_summary_takes_the_components_together(pair):
    found = wb.summary(pair.pack([[0.0, np.nan], [2.0, 4.0, np.inf]]))
    assert (found.min, found.max, found.mean, found.nans, found.infs) == (0, 4, 2, 1, 1)


def test_a_monitor_follows_replicas_and_finds_a_nan_in_one(pair):
    w = wb.Variable(wb.ones(1, device=pair), "w")

    def step(second):
        with wb.GradientTape() as tape:
            loss = (w * pair.pack([[1.0], [second]])).sqrt().sum()
        tape.gradient(loss, w)
        monitor.step(loss, tape)

    with wb.monitor(w) as monitor:
        step(9.0)
        assert "loss 2" in repr(monitor)
        with pytest.warns(RuntimeWarning, match="gradient of w is NaN"):
            step(0.0)
        assert "loss 0.5" in repr(monitor)
    assert monitor.nonfinite_step == 2


def test_exporting_a_packed_tensor_says_to_unpack_it(pair):
    with pytest.raises(BufferError, match="unpack it first"):
        np.from_dlpack(pair.replica_ids())
