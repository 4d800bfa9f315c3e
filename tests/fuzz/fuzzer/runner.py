"""Runs trials in forked children under a cap on memory, and outlives their crashes and hangs."""

import faulthandler
import gc
import importlib
import multiprocessing
import os
import random
import re
import resource
import signal
import time
from typing import NamedTuple

import psutil

import workbench as wb
from fuzzer import props, verdict

BATCH = 2000  # Trials in one child, which bounds what one can leave behind for the next.
HEADROOM_BYTES = 2**29
# Processor time, so that a busy machine is not taken for a hang.
STOP_SECONDS, HANG_SECONDS = 0.02, 10
DEADLOCK_SECONDS = 120

# Such a call may rightly take years, or wait for ever. It must then obey the stop button.
_MAY_BE_LONG = re.compile(r"vast\(|\*\*|1e300|inf\b|while_loop|hessian|jacobian|wild=|259")
_MAY_WAIT = re.compile("TensorQueue|subscribe")
# What the package loads at first use, which every child would otherwise do anew.
_LAZY = [
    "ml_dtypes",
    "onnx",
    "numpy.fft",
    "numpy.testing",
    "prometheus_client",
    "workbench._io.formats",
]
_LAZY += ["workbench._views.explorer.view", "workbench.onnx._exporting", "workbench.onnx._model"]


class Failure(NamedTuple):
    trial: int
    what: str
    place: str
    source: str


class _Refused(Exception):
    pass


class _Progress:
    """What the child is doing, in memory that the parent can read after its death."""

    def __init__(self):
        self.trial = multiprocessing.RawValue("q")
        self.source = multiprocessing.RawArray("c", 4096)

    def failure(self, what, place):
        return Failure(self.trial.value, what, place, self.source.value.decode(errors="replace"))


def failures(trial, seed, numbers, names):
    """Calls `trial(rng, run)` for each number. `run` evaluates source among the props and `names`,
    with `_` for the last result."""
    progress, start = _Progress(), numbers.start
    for module in _LAZY:
        importlib.import_module(module)
    gc.freeze()  # A child's collector would otherwise copy every page.
    while start < numbers.stop:
        batch = range(start, min((start // BATCH + 1) * BATCH, numbers.stop))
        progress.trial.value = start
        reader, writer = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(
            target=_work, args=(trial, seed, batch, names, progress, writer)
        )
        child.start()
        writer.close()
        with reader:
            yield from _watch(child, progress, reader)
        start = progress.trial.value + 1


def _watch(child, progress, reader):
    process, seen = psutil.Process(child.pid), None
    while True:
        if reader.poll(0.5):
            try:
                yield reader.recv()
            except EOFError:
                break
            continue
        used, now = sum(process.cpu_times()[:2]), time.monotonic()
        if seen is None or seen[0] != progress.trial.value:
            seen = progress.trial.value, used, now
        elif used - seen[1] > HANG_SECONDS or now - seen[2] > DEADLOCK_SECONDS:
            child.terminate()
            child.join()
            yield progress.failure("hang", f"trial {progress.trial.value}")
            return
    child.join()
    if child.exitcode:
        yield progress.failure(
            f"crash, with status {child.exitcode}", f"trial {progress.trial.value}"
        )


def _work(trial, seed, batch, names, progress, writer):
    cap = psutil.Process().memory_info().vms + HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_FSIZE, (HEADROOM_BYTES, HEADROOM_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (600, 600))  # In case the parent is gone.
    faulthandler.enable()
    faulthandler.register(signal.SIGTERM, chain=True)  # So that a hang shows its stack.
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(alarm, signal.default_int_handler)
    scope, lines = vars(props) | names, []

    def run(source):
        lines.append(source)
        text = "; _ = ".join(["", *lines])[2:]
        progress.source.value = text.encode(errors="replace")[:4000]
        code = compile(source, "<trial>", "eval")
        try:
            try:
                if _MAY_BE_LONG.search(text):
                    signal.setitimer(signal.ITIMER_PROF, STOP_SECONDS)
                if _MAY_WAIT.search(text):
                    signal.setitimer(signal.ITIMER_REAL, STOP_SECONDS)
                scope["_"] = eval(code, scope)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except Exception as error:
            if verdict.is_internal(error):
                what = f"{type(error).__name__}: {ascii(str(error))[1:-1][:200]}"
                writer.send(progress.failure(what, verdict.place_of(error)))
            raise _Refused from None
        return scope["_"]

    for number in batch:
        progress.trial.value = number
        lines.clear()
        scope["_"] = None
        wb.set_num_threads(2)
        wb.set_logical_cpus(2)
        try:
            trial(random.Random(seed << 40 | number), run)
        except _Refused:
            pass
        except KeyboardInterrupt:
            break  # A queue may still be at work, so the rest go to a new child.
    os._exit(0)
