import signal
import subprocess
import sys
import textwrap

import pytest

# A job that a script puts in the background ignores interrupts, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_disk(monkeypatch):
    """What is past a recording's budget is then lost."""
    monkeypatch.setenv("WORKBENCH_SPILL_BYTES", "0")


@pytest.fixture
def run_python():
    """Runs a script in a new process, for what could hang or kill the one that it runs in."""

    def run(script):
        source = "import workbench as wb\n" + textwrap.dedent(script)
        done = subprocess.run(
            [sys.executable, "-c", source], capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
