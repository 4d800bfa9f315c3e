"""What a tape drops comes back at the first look, with the bits that it had."""

import threading

import numpy as np
import pytest

import workbench as wb
from benchmarks import networks

ALL, TINY = 2**32, 1000


def everything(recording):
    found = ((recording.value(x.id), recording.gradient(x.id)) for x in recording.values)
    return [[None if x is None else x.numpy().tobytes() for x in pair] for pair in found]


def assert_same_at_any_budget(step):
    whole = everything(step(ALL).recording)
    assert any(gradient for _, gradient in whole)
    for budget in (TINY, 2**16):
        recording = step(budget).recording
        assert everything(recording) == whole
        assert recording.nbytes <= budget


def taped(function, *sources, **options):
    def step(budget):
        wb.random.seed(0)
        with wb.GradientTape(budget=budget) as tape:
            tape.watch(sources)
            result = function(*sources)
        tape.gradient(result, list(sources), **options)
        return tape

    return step


@pytest.mark.parametrize(
    ("network", "shape"), [(networks.mlp, (8, 784)), (networks.cnn, (4, 1, 28, 28))]
)
def test_a_step_is_as_it_was_before_the_optimiser_changed_the_weights(network, shape):
    def step(budget):
        wb.random.seed(0)
        model = network(wb)
        with wb.GradientTape(budget=budget) as tape:
            loss = wb.nn.dropout(model(wb.random.normal(shape)), 0.5).sum()
        parameters = model.parameters()
        wb.optim.SGD(parameters, lr=1).step(tape.gradient(loss, parameters))
        return tape

    assert_same_at_any_budget(step)


@pytest.mark.parametrize("dtype", [wb.float16, wb.float64, wb.complex64], ids=str)
def test_a_value_that_is_used_many_times_with_a_seed_of_the_users(dtype):
    x = wb.linspace(-1, 1, 900).reshape(30, 30).astype(dtype)
    step = taped(lambda x: sum(x[::-1].T * x for _ in range(70)), x, output_gradients=x * 3)
    assert_same_at_any_budget(step)


def test_the_users_ops_and_rules_never_run_again():
    calls = []

    def noisy(x):
        calls.append("op")
        return x + len(calls)

    op = wb.register_op("noisy", noisy, gradient=lambda g, y, x: calls.append("rule") or g * 2)

    @wb.custom_gradient
    def rounded(x):
        return wb.round(x), lambda g: calls.append("custom") or g * len(calls)

    def step(budget):
        calls.clear()
        return taped(lambda x: wb.sin(rounded(op(wb.exp(x)) * 3)).sum(), wb.ones(900))(budget)

    assert_same_at_any_budget(step)
    assert calls == ["op", "custom", "rule"]


def test_a_traced_function_under_the_tape():
    inner = wb.function(lambda x: wb.cond(x.sum() > 0, lambda: wb.tanh(x) * x, lambda: -x))
    inner(wb.ones(900))
    assert_same_at_any_budget(taped(lambda x: inner(x * 2).sum(), wb.ones(900)))


def test_queued_ops_and_a_second_device():
    def function(x):
        with wb.asynchronous():
            return (wb.exp(x).to("cpu:1") * 2 + 1).sum()

    wb.set_logical_cpus(2)
    assert_same_at_any_budget(taped(function, wb.linspace(0, 1, 900)))


def test_memory_that_numpy_changes_later():
    array = np.ones(900, np.float32)
    tape = taped(lambda x: (x + wb.from_dlpack(array)).sum(), wb.ones(900))(TINY)
    array[:] = 7
    (add,) = (x for x in tape.recording.nodes if x.op == "add")
    assert tape.recording.value(add.outputs[0]).tolist() == [2] * 900


def test_a_persistent_tape_gives_its_latest_pass_even_after_a_look():
    x = wb.linspace(1, 2, 900)
    with wb.GradientTape(persistent=True, budget=TINY) as tape:
        tape.watch(x)
        y = x * 2
        assert wb.array_equal(tape.recording.value("y"), y)
        first, second = (y * 3).sum(), (y * y).sum()
    for target, expected in [(first, wb.full(900, 3.0)), (second, 2 * y)]:
        tape.gradient(target, x)
        assert wb.array_equal(tape.recording.gradient("y"), expected)


def test_a_look_is_no_op_of_an_open_recording_and_draws_nothing():
    tape = taped(lambda x: wb.nn.dropout(wb.exp(x), 0.5).sum(), wb.ones(900))(TINY)
    wb.random.seed(1)
    with wb.record() as outer:
        everything(tape.recording)
    after = wb.random.normal(3)
    wb.random.seed(1)
    assert len(outer.nodes) == 0
    assert wb.array_equal(after, wb.random.normal(3))


def test_threads_that_look_at_once_all_find_everything():
    step = taped(lambda x: wb.tanh(wb.tanh(x @ x) @ x).sum(), wb.ones((400, 400)) / 400)
    recording, found = step(TINY).recording, []
    threads = [
        threading.Thread(target=lambda: found.append(everything(recording))) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [everything(step(ALL).recording)] * 3


def test_nothing_is_computed_or_written_until_someone_looks():
    recording = taped(lambda x: wb.exp(wb.exp(x)).sum(), wb.ones(2**24))(None).recording
    assert (recording.budget, recording.spilled_bytes) == (2**26, 0)
    assert recording.nbytes <= 2**26
    assert recording.summary(1, "gradient").mean == pytest.approx(np.exp(np.e))
    assert recording.budget > 2**26


def test_a_budget_of_zero_keeps_nothing():
    recording = taped(lambda x: wb.exp(x).sum(), wb.ones(3))(0).recording
    assert everything(recording) == [[None, None]] * len(recording.values)


@pytest.mark.slow
def test_every_value_of_a_pretrained_model_opens_and_a_nan_is_traced_to_its_element():
    pytest.importorskip("huggingface_hub")
    from benchmarks import gpt2

    model, tokens = gpt2.pretrained(), wb.arange(128).reshape(2, 64) * 37
    model.h[4].mlp.c_fc.weight[17, 5] = np.nan
    with wb.GradientTape() as tape:
        loss = gpt2.next_token_loss(model, tokens)
    gradients = tape.gradient(loss, dict(model.named_parameters()))
    report, recording = wb.explain(tape), tape.recording
    assert report.unchecked is None
    assert "h.4.mlp.c_fc" in str(report[0])
    assert "[17, 5]" in str(report[0])
    assert all(recording.value(x.id) is not None for x in recording.values if x.role != "variable")
    for name, gradient in gradients.items():
        assert recording.gradient(name).numpy().tobytes() == gradient.numpy().tobytes()


@pytest.mark.parametrize("block", [wb.GradientTape, wb.record])
@pytest.mark.parametrize("budget", [TINY, ALL])
def test_a_buffer_that_is_refilled_is_a_new_input_and_one_that_is_not_is_the_same(block, budget):
    buffer, w = np.zeros(1000, np.float32), wb.Variable(wb.zeros(1000))
    target = wb.from_dlpack(buffer)
    with block(budget=budget) as made:
        for batch in (1, 2, 2):
            buffer[:] = batch
            w - target
    recording = getattr(made, "recording", made)
    nodes = [x for x in recording.nodes if x.op == "subtract"]
    firsts = [[recording.value(i)[0].item() for i in (x.inputs[1], *x.outputs)] for x in nodes]
    assert firsts == [[1, -1], [2, -2], [2, -2]]
    assert nodes[1].inputs == nodes[2].inputs


def test_an_activation_that_another_library_edits():
    torch = pytest.importorskip("torch")

    def edited(x):
        y = x * 2
        torch.from_dlpack(y).clamp_(max=0.5)
        return (y * y + y[::-1]).sum()

    assert_same_at_any_budget(taped(edited, wb.linspace(0, 1, 1000)))


def test_a_large_input_that_numpy_shares():
    batch, w = wb.from_dlpack(np.ones(2**24 + 1, np.float32)), wb.Variable(1.0)
    with wb.GradientTape() as tape:
        batch + w
    assert tape.recording.value(tape.recording.nodes[-1].outputs[0])[-1].item() == 2


def test_the_number_of_threads_changes_before_the_look():
    x, before = wb.random.normal((700, 700)), wb.get_num_threads()

    def products(x):
        y = x @ x
        wb.set_num_threads(3)
        return (y @ x).sum()

    def step(budget):
        wb.set_num_threads(2)
        tape = taped(products, x)(budget)
        wb.set_num_threads(1)
        return tape

    try:
        assert_same_at_any_budget(step)
    finally:
        wb.set_num_threads(before)
