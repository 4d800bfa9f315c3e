"""Sends real signals into a training loop, and checks what each leaves behind."""

import random
import signal
import sys

import workbench as wb
from workbench import _core

wb.set_logical_cpus(2)
wb.random.seed(0)
with wb.device("cpu:1"):
    model = wb.nn.Sequential(
        wb.nn.Linear(4, 8), wb.nn.LayerNorm(8), wb.nn.Dropout(0.1), wb.nn.Linear(8, 3)
    )
    x, labels = wb.random.normal((16, 4)), wb.random.integers(0, 3, 16)
    # Under a gradient of -1 these rise in step, so they show an update that was cut in two.
    first, last = wb.Variable(wb.zeros(2)), wb.Variable(wb.zeros(2))
parameters = model.parameters()
optimizer = wb.optim.Adam([first, *parameters, last], lr=1e-3)
tracers = wb.nn.ModuleList([wb.nn.Linear(1, 1) for _ in range(4)])
checkpoints = [
    {key: wb.full_like(value, n) for key, value in tracers.state_dict().items()} for n in (0, 1)
]
tracers.load_state_dict(checkpoints[0])


def step():
    with wb.device("cpu:1"), wb.scope("step"), wb.placement(copies="error"):
        with wb.GradientTape() as tape:
            loss = wb.nn.cross_entropy(model(x), labels)
        rise = -wb.ones(2)
        optimizer.step([rise, *tape.gradient(loss, parameters), rise])


traced_step = wb.function(step)


def one_round():
    step()
    with wb.record():
        step()
    traced_step()
    for checkpoint in checkpoints:
        tracers.load_state_dict(checkpoint)


def on_alarm(number, frame):
    global was_sent
    was_sent = True
    raise KeyboardInterrupt


def check():
    assert not _core.is_observed(), "a tape or a recording is still open"
    with wb.record() as recording:
        y = wb.ones(2) + first.to_device("cpu:0")
    assert (str(y.device), recording.nodes[-1].scope) == ("cpu:0", ()), "a block is still open"
    y + first  # Copies are allowed again.
    state = optimizer.state_dict()
    assert len({value.item() for key, value in state.items() if key.endswith(".step")}) == 1
    assert first.tolist() == last.tolist(), "a step was cut in two"
    assert len({value.item() for value in tracers.state_dict().values()}) == 1


one_round()
signal.signal(signal.SIGALRM, on_alarm)
chance = random.Random(0)
for _ in range(int(sys.argv[1])):
    was_sent = False
    try:
        signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 6e-3))
        while True:
            one_round()
            assert not was_sent, "the interrupt was lost"
    except KeyboardInterrupt:
        check()
assert first[0] > 0
print(sys.argv[1], "interrupts")
