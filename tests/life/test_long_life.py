"""A process that runs for long, and one that ends with everything open."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_memory_is_flat_over_100_000_monitored_steps(run_python):
    # Under a shell, so that the monitor draws its live output too.
    script = """
        import contextlib, os, psutil
        from IPython.core.interactiveshell import InteractiveShell
        from workbench import _core
        InteractiveShell.instance()
        model = wb.nn.Sequential(wb.nn.Linear(4, 8), wb.nn.Tanh(), wb.nn.Linear(8, 1))
        optimizer, x = wb.optim.SGD(model.parameters(), lr=0.01), wb.random.normal((16, 4))
        resident, live = [], []
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
            with wb.monitor(model, steps=100_000) as monitor:
                for step in range(1, 100_001):
                    with wb.GradientTape() as tape:
                        loss = wb.nn.mse_loss(model(x), x[:, :1])
                    optimizer.step(tape.gradient(loss, model.parameters()))
                    monitor.step(loss, tape, rate=0.01)
                    if step in (20_000, 100_000):
                        resident.append(psutil.Process().memory_info().rss)
                        live.append(_core.memory_usage()["live"])
        print(resident[1] - resident[0], live[1] - live[0])
    """
    resident, live = map(int, run_python(script).split())
    assert resident < 80_000 * 32  # Less than one small object for each step.
    assert live < 10_000


def test_exit_is_clean_with_queued_work_views_and_a_cluster_open():
    script = """
import threading, time, workbench as wb
from workbench._views.base import registry

cluster = wb.cluster.connect(workers=1, timeout=60)
x = wb.ones((400, 400))
widget, snapshot = wb.show(x).widget(), wb.show(x)._snapshot()
wb.monitor([wb.Variable(x)]).__enter__().step(1.0)
batches = wb.TensorQueue(1).feed(x + step for step in range(10**9))

def look():
    args = {"region": [[0, 400], [0, 400]], "centre": 0}
    while True:
        registry.respond({"view": snapshot["id"], "method": "tile", "args": args})
        time.sleep(0.02)

threading.Thread(target=look, daemon=True).start()
for block in wb.record(), wb.GradientTape(), wb.asynchronous():
    block.__enter__()
here, there = x, x.to_device("worker:0")
for _ in range(30):
    here, there = wb.tanh(here @ here), wb.tanh(there @ there)
print("the end")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stdout.splitlines()[-1:], done.stderr) == (0, ["the end"], "")
