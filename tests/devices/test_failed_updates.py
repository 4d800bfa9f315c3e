"""An op that fails after it has returned leaves variables with their last good values."""

import contextlib
import time

import pytest

import workbench as wb


@pytest.fixture(params=["asynchronous", "opencl"])
def late(request):
    """A block in which a bad index is found only after its op has returned."""
    if request.param == "asynchronous":
        return wb.asynchronous()
    return wb.device(request.getfixturevalue("gpu"))


@pytest.fixture(autouse=True)
def _leave_no_failure_behind():
    yield
    with contextlib.suppress(IndexError):
        wb.synchronize()


def elements(*owners):
    return [value.tolist() for owner in owners for value in owner.state_dict().values()]


@pytest.mark.parametrize("wrap", [lambda f: f, wb.function], ids=["eager", "traced"])
@pytest.mark.parametrize(("tokens", "labels"), [([7, 1], [0, 1]), ([2, 1], [0, 9])])
def test_a_step_with_a_bad_index_changes_nothing(late, wrap, tokens, labels):
    with late:
        model = wb.nn.Sequential(wb.nn.Embedding(3, 4), wb.nn.Linear(4, 2))
        optimizer = wb.optim.Adam(model.parameters(), lr=0.1)

        @wrap
        def step(tokens, labels):
            with wb.GradientTape() as tape:
                loss = wb.nn.cross_entropy(model(tokens), labels)
            optimizer.step(tape.gradient(loss, model.parameters()))

        good = wb.asarray([1, 2]), wb.asarray([0, 1])
        step(*good)
        before = elements(model, optimizer)
        with pytest.raises(IndexError):
            step(wb.asarray(tokens), wb.asarray(labels))
        assert elements(model, optimizer) == before
        step(*good)
        assert elements(model, optimizer) != before


def test_gradients_stay_failed_after_their_error_was_met(late):
    with late:
        table = wb.Variable(wb.ones((3, 2)))
        with wb.GradientTape() as tape:
            loss = table[wb.asarray([7])].sum()
        gradient = tape.gradient(loss, table)
        with pytest.raises(IndexError):
            loss.item()
        with pytest.raises(IndexError):
            wb.optim.SGD([table], lr=1).step([gradient])
    assert table.tolist() == [[1, 1]] * 3


@pytest.mark.parametrize("write", [wb.Variable.__isub__, wb.Variable.assign])
def test_a_variable_goes_back_to_its_last_good_value(late, write):
    def spoil():
        with late:
            write(w, wb.ones(3)[wb.asarray([0, 7])])
        w.numpy()

    with late:
        w = wb.Variable(wb.ones(2))
        w += 1
    with pytest.raises(IndexError):
        spoil()
    assert "2." in repr(w)
    assert w.tolist() == [2, 2]


def test_a_loop_that_stays_ahead_of_its_queue_recovers():
    slowly = wb.register_op("slowly", lambda x: (time.sleep(0.02), x)[1])
    w, failed = wb.Variable(wb.ones(3)), []
    with wb.asynchronous():
        for step, index in enumerate([0, 7, 0, 0, 0, 0]):
            try:
                picked = w[wb.asarray([index])]
                w += slowly(picked)
                picked.item()
            except IndexError:
                failed.append(step)
    assert failed == [1]
    assert w.tolist() == [32] * 3


def test_what_was_indexed_before_a_bad_index_stays_sound(gpu):
    shuffled = wb.arange(3.0, device=gpu)[wb.asarray([2, 0, 1], device=gpu)]
    with pytest.raises(IndexError):
        shuffled[wb.asarray([7], device=gpu)].item()
    assert (shuffled + 1).tolist() == [3, 1, 2]
