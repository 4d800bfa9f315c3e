"""The life of a notebook's process: long tapes, the stop button, forks, memory and exit."""

import pytest

import workbench as wb
from workbench import _core


@pytest.mark.parametrize("work", ["a @ a", "wb.summary(wb.broadcast_to(1.0, (10**7, 10**7)))"])
def test_stop_interrupts_a_long_op(run_python, work):
    # The signal comes from a Python thread, so this also shows that the op lets others run.
    script = f"""
        import os, signal, threading
        wb.set_num_threads(2)
        a = wb.Variable(wb.ones((8192, 8192)))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            with wb.GradientTape() as tape:
                {work}
        except KeyboardInterrupt:
            b = a[:400, :400]
            print((b @ b).sum().item(), [n.op for n in tape.recording.nodes if n.op != "read"])
    """
    assert run_python(script) == "64000000.0 []"


def test_stop_unwinds_every_block(run_python):
    script = """
        import signal
        wb.set_logical_cpus(2)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with wb.record() as outer:
            try:
                with wb.record() as inner, wb.scope("stopped"), wb.device("cpu:1"):
                    signal.setitimer(signal.ITIMER_REAL, 0.05)
                    while True:
                        wb.ones((2048, 2048)) @ wb.ones((2048, 2048))
            except KeyboardInterrupt:
                y = wb.exp(wb.ones(2))
        last = outer.nodes[-1]
        print(y.device, last.op, last.scope, "exp" in [node.op for node in inner.nodes])
    """
    assert run_python(script) == "cpu:0 exp () False"


@pytest.mark.parametrize("op", ["wb.nn.softmax", "wb.cumsum"])
def test_one_long_line_lets_other_threads_run(run_python, op):
    # With so long a switch interval, the other thread gets the GIL only if the op gives it up.
    script = f"""
        import sys, threading
        x, go, ran = wb.ones(5_000_000), threading.Event(), []
        sys.setswitchinterval(1000)
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        print(any({op}(x) is not None and ran for _ in range(200)))
    """
    assert run_python(script) == "True"


def test_stop_interrupts_a_long_backward_pass(run_python):
    script = """
        import signal
        v = wb.Variable(1.0)
        with wb.GradientTape(persistent=True, budget=0) as tape:
            y = v
            for _ in range(300_000):
                y = y * v
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            tape.gradient(y, v)
        except KeyboardInterrupt:
            print(tape.recording.values[0].has_gradient, tape.gradient(y, v).item())
    """
    assert run_python(script) == "False 300001.0"


@pytest.mark.unsanitized  # A sanitizer keeps freed memory.
@pytest.mark.parametrize("backward", [False, True])
def test_a_million_ops_are_dropped_without_a_crash_or_a_leak(run_python, backward):
    script = f"""
        import psutil
        from workbench import _core
        def once():
            y = v = wb.Variable(wb.zeros(32))
            with wb.GradientTape() as tape:
                for _ in range(1_000_000):
                    y = y + 1
            assert not {backward} or tape.gradient(y, v)[0].item() == 1
            return psutil.Process().memory_info().rss
        start = psutil.Process().memory_info().rss
        peak = once()
        held = psutil.Process().memory_info().rss - start
        print(_core.inspection_bytes(), _core.memory_usage()["live"], held < (peak - start) / 4)
    """
    assert run_python(script) == "0 0 True"


def test_a_forked_child_computes(run_python):
    script = """
        import os
        wb.set_num_threads(3)
        x = wb.ones((600, 600))
        def work():
            return ((x @ x).sum() + 0 * wb.random.normal()).item()
        expected = work()
        if (child := os.fork()) == 0:
            os._exit(work() != expected)
        print(os.waitpid(child, 0)[1], work())
    """
    assert run_python(script) == "0 216000000.0"


def test_exit_is_clean_with_a_thread_in_a_kernel_and_a_tape_open(run_python):
    script = """
        import threading, time
        v = wb.Variable(wb.ones((300, 300)))
        def forever():
            while True:
                with wb.GradientTape():
                    v @ v
        threading.Thread(target=forever, daemon=True).start()
        wb.GradientTape().__enter__()
        time.sleep(0.2)
        print((v * 2).max().item())
    """
    assert run_python(script) == "2.0"


def test_import_needs_only_numpy(run_python):
    script = """
        import sys
        heavy = {"IPython", "ipywidgets", "PIL", "comm", "prometheus_client", "workbench._views"}
        heavy |= {"onnx"}
        print(sorted(heavy & set(sys.modules)))
    """
    assert run_python(script) == "[]"


def test_freed_blocks_are_reused_and_the_cache_is_capped():
    address = wb.zeros(10**6).numpy().ctypes.data
    assert wb.ones(10**6).numpy().ctypes.data == address
    limit = _core.memory_usage()["cache_limit"]
    blocks = [wb.zeros(limit // 16 + extra) for extra in range(5)]
    blocks.clear()
    assert limit / 2 <= _core.memory_usage()["cached"] <= limit


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, (64, 1000)),
        ({"cpu.max": "max 100000", "memory.max": "max"}, (64, 1000)),
        ({"cpu.max": "250000 100000", "memory.max": "500"}, (2, 500)),
        ({"cpu.max": "50000 100000"}, (1, 1000)),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, (64, 1000)),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, (3, 1000)),
        ({"memory/memory.limit_in_bytes": "700"}, (64, 700)),
    ],
)
def test_a_container_limits_threads_and_memory(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _core.within_cgroup(64, 1000, str(tmp_path)) == expected
