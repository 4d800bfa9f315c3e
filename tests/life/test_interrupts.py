"""The stop button leaves no block open and no update half done, and is never lost."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import workbench as wb
from workbench import _core

PACKAGE = str(Path(wb.__file__).parent)


def interrupted_at(moment, work):
    """Whether `work` was long enough to be interrupted at that call or return, where Python would
    deliver a signal. It must then have raised."""
    count = 0

    def profile(frame, event, argument):
        nonlocal count
        is_generator = frame.f_code.co_flags & 0x20  # One that is being dropped gets no signal.
        if event == "c_return" or (event == "call" and not is_generator):
            count += 1
            if count == moment:
                raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        work()
        sys.setprofile(None)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert count < moment, "the interrupt was swallowed"
    return False


def moments(work):
    """Interrupts `work` at each moment in turn, and yields after each."""
    moment = 1
    while interrupted_at(moment, work):
        yield moment
        moment += 1
    assert moment > 2


def assert_nothing_is_open():
    with wb.record() as recording:
        y = wb.ones(2) * 2
    assert (str(y.device), _core.is_pending(y), recording.nodes[-1].scope) == ("cpu:0", False, ())
    assert not _core.is_observed()
    wb.ones(1, device="cpu:1") + y  # Copies are still allowed.


@wb.custom_gradient
def doubled(x):
    return 2 * x, lambda g: 2 * g


def blocks():
    w, layer = wb.Variable([1.0, 2.0]), wb.nn.Sequential(wb.nn.Linear(2, 2))

    def inside(make):
        def work():
            with make():
                w * 2

        return work

    return {
        "device": inside(lambda: wb.device("cpu:1")),
        "placement": inside(lambda: wb.placement(copies="error")),
        "asynchronous": inside(wb.asynchronous),
        "scope": inside(lambda: wb.scope("block")),
        "tape": inside(wb.GradientTape),
        "accumulator": inside(lambda: wb.ForwardAccumulator(w, [1.0, 0.0])),
        "record": inside(wb.record),
        "subscription": inside(lambda: wb.events.subscribe(capacity=1)),
        "module": lambda: layer(w),
        "composed op": lambda: wb.tril(w[None].to_device("cpu:1")),
        "grad": lambda: wb.grad(lambda x: doubled(x).sum())(w),
        "draw": lambda: wb.random.normal(2, device="cpu:1"),
    }


@pytest.mark.parametrize("name", blocks())
def test_no_block_stays_open(name):
    wb.set_logical_cpus(2)
    work = blocks()[name]
    work()
    for _ in moments(work):
        assert_nothing_is_open()


def test_an_interrupted_block_does_its_closing_work():
    made = []

    def work():
        made.clear()
        made.extend([wb.record(), wb.TensorQueue(1), wb.monitor(wb.Variable(1.0))])
        with made[0], made[1], made[2]:
            made.append("entered")

    work()
    for _ in moments(work):
        if len(made) == 4:
            assert (made[0].state, made[1].closed) == ("closed", True)
            assert made[2]._state in ("finished", "interrupted")


def test_an_interrupt_in_a_finalizer_is_passed_on():
    def work():
        wb.TensorQueue(1)
        wb.GradientTape()
        len([])

    work()
    assert list(moments(work))


def test_blocks_can_be_copied_with_a_module_that_holds_them():
    for block in (wb.scope("a"), wb.device("cpu"), wb.placement(soft=True), wb.asynchronous(False)):
        with pickle.loads(pickle.dumps(copy.deepcopy(block))):
            assert wb.ones(1).item() == 1


def elements(*states):
    return [value.tolist() for state in states for value in state.values()]


@pytest.mark.parametrize("kind", [wb.optim.SGD, wb.optim.AdamW])
def test_a_step_changes_everything_or_nothing(kind):
    model = wb.nn.Linear(2, 2)
    optimizer = kind(model.parameters(), lr=0.1, weight_decay=0.1)
    gradients = [wb.ones_like(p) for p in model.parameters()]
    start = model.state_dict(), optimizer.state_dict()
    optimizer.step(gradients)
    outcomes = [elements(*start), elements(model.state_dict(), optimizer.state_dict())]
    model.load_state_dict(start[0]), optimizer.load_state_dict(start[1])
    for _ in moments(lambda: optimizer.step(gradients)):
        assert elements(model.state_dict(), optimizer.state_dict()) in outcomes
        model.load_state_dict(start[0]), optimizer.load_state_dict(start[1])


def test_loading_changes_everything_or_nothing():
    model = wb.nn.Linear(2, 2)
    old, new = model.state_dict(), wb.nn.Linear(2, 2).state_dict()
    for _ in moments(lambda: model.load_state_dict(new)):
        assert elements(model.state_dict()) in (elements(old), elements(new))
        model.load_state_dict(old)


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.slow)])
def test_signals_at_random_moments_of_a_training_loop(count):
    loop = Path(__file__).with_name("interrupted_training.py")
    run = subprocess.run([sys.executable, loop, str(count)], capture_output=True, text=True)
    assert (run.stderr, run.stdout) == ("", f"{count} interrupts\n")
