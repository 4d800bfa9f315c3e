import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")


def test_in_a_process_of_its_own():
    checks = Path(__file__).with_name("on_accelerator.py")
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
