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
def own_metrics():
    """Frees the names of the metrics that a test defines."""
    yield
    for name in wb.metrics.collect():
        if not name.startswith("wb_"):
            wb.metrics.remove(name)
