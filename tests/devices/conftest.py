import os
import threading

import pytest

import workbench as wb

# PoCL would otherwise compile each kernel a second time, for the one group size that we use.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")


@pytest.fixture(scope="session")
def gpu():
    """The device of the GPU back end: `WORKBENCH_TEST_DEVICE`, or else the first of OpenCL's."""
    chosen = os.environ.get("WORKBENCH_TEST_DEVICE")
    try:
        with wb.device(chosen or "opencl") as device:
            return device
    except ValueError as error:
        if chosen or os.environ.get("CI"):
            raise
        pytest.skip(str(error))


class Gated(wb.CustomDevice):
    """Runs no op until its gate is open, so that a test decides how long work is pending."""

    def __init__(self):
        super().__init__()
        self.gate, self.ran = threading.Event(), []

    def execute(self, op, *inputs):
        assert self.gate.wait(60)
        self.ran.append(op.name)
        return super().execute(op, *inputs)


@pytest.fixture
def gated():
    device = Gated()
    yield device
    device.gate.set()
    wb.synchronize()


@pytest.fixture
def cpus():
    wb.set_logical_cpus(4)
    yield wb.devices()[:4]
    wb.set_logical_cpus(1)
