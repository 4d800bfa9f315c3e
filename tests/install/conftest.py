import contextlib
import os
import shlex
import signal
import subprocess
import time

import pytest


@pytest.fixture
def open_lab(tmp_path):
    """Runs a command that starts JupyterLab, and returns the address that it opens."""

    def open_lab(command, cwd, patience=120):
        opened, log = tmp_path / "opened", tmp_path / "lab.log"
        opened.unlink(missing_ok=True)
        browser = tmp_path / "browser"
        browser.write_text(f'#!/bin/sh\necho "$1" > {shlex.quote(str(opened))}\n')
        browser.chmod(0o755)
        (tmp_path / "jupyter_server_config.py").write_text(
            "c.ServerApp.update(dict(ip='127.0.0.1', use_redirect_file=False))"
        )
        environment = os.environ | {"BROWSER": str(browser)}
        for folder in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            environment[folder] = str(tmp_path)
        with log.open("w") as output:
            lab = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + patience
            while not (opened.exists() and opened.read_text()):
                assert lab.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            return opened.read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(lab.pid, signal.SIGKILL)
            lab.wait()

    return open_lab
