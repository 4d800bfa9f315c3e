import subprocess
import sys
import textwrap

import pytest

import workbench as wb
from workbench import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs the test on each build of the kernels that this processor has."""
    best = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(best)


@pytest.fixture
def set_threads():
    before = wb.get_num_threads()
    yield wb.set_num_threads
    wb.set_num_threads(before)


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
