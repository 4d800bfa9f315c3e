"""Runs a notebook in a clean kernel of this Python, a cell at a time."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from workbench._share import notebooks
from workbench._share.errors import ShareError
from workbench._share.notebooks import Cell, Notebook
from workbench._views.base.protocol import shorten


class CellError(ShareError):
    """A cell raised, ran out of time or killed the kernel."""

    def __init__(self, name: str, number: int, cell: Cell, cause: str) -> None:
        super().__init__(f"{name}, cell {number} ({notebooks.opening(cell.source)}): {cause}")
        self.cause = cause


class Kernel:
    """`agent` names a module of this package that runs in the kernel, beside the user's code."""

    def __init__(self, client: NotebookClient, name: str, agent: str) -> None:
        self._client, self._name, self._agent = client, name, agent

    def cells(self) -> Iterator[tuple[int, Cell]]:
        """Runs each cell, and then gives it with the number that it ran under."""
        notebook = self._client.nb
        cells = notebooks.runnable(notebook)
        for number, (index, cell) in enumerate(cells, 1):
            line = f"{self._name} [{number}/{len(cells)}] {notebooks.opening(cell.source)}"
            print(line, file=sys.stderr, flush=True)
            try:
                self._client.execute_cell(cell, index, execution_count=number)
            except CellExecutionError as error:
                cause = shorten(f"{error.ename}: {error.evalue}", 1000)
            except CellTimeoutError:
                cause = f"it was still running after {self._client.timeout} s"
            except DeadKernelError:
                cause = "the kernel died"
            else:
                self._client.set_widgets_metadata()
                yield number, cell
                continue
            raise CellError(self._name, number, cell, cause)

    def ask(self, function: str, *args: object) -> Any:
        """Calls the agent, which leaves no name, output or execution count behind."""
        module = f"__import__({self._agent!r}, fromlist=['_'])"
        call = f"__import__('IPython').display.JSON([{module}.{function}(*{args!r})])"
        assert self._client.kc is not None
        request = self._client.kc.execute("", silent=True, user_expressions={"answer": call})
        try:
            reply: Any = self._client.wait_for_reply(request)
        except DeadKernelError:
            raise ShareError(f"{self._name}: the kernel died between two cells") from None
        answer = reply["content"]["user_expressions"]["answer"]
        if answer["status"] != "ok":
            cause = f"{answer['ename']}: {answer['evalue']}"
            raise ShareError(f"{self._name}: its outputs cannot be read: {cause}")
        return answer["data"]["application/json"][0]


@contextmanager
def started(
    notebook: Notebook, name: str, folder: Path, agent: str, timeout: int | None
) -> Iterator[Kernel]:
    """A kernel in `folder`. The notebook loses its old outputs, and gains new ones as it runs."""
    notebooks.clear(notebook)
    with (
        # A profile of its own, since the user's start-up files would not be on Binder.
        tempfile.TemporaryDirectory() as profile,
        # Not TMPDIR, which may be longer than the 104 bytes that a socket's path can have.
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
        tempfile.TemporaryFile() as log,
    ):
        manager = AsyncKernelManager(
            kernel_name="python3",
            # With no folders to search, "python3" can only be this interpreter.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            # Another process could take a TCP port before the kernel binds it, or read from it.
            transport="ipc",
            ip=f"{sockets}/kernel",
        )
        client = NotebookClient(
            notebook, manager, timeout=timeout, record_timing=False, coalesce_streams=True
        )
        environment = os.environ | {"IPYTHONDIR": profile}
        is_done = False
        try:
            client.start_new_kernel(cwd=str(folder), env=environment, stdout=log, stderr=log)
            try:
                channels = client.start_new_kernel_client()
            except RuntimeError as error:
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ShareError(f"{name}: the kernel did not start: {last or error}") from None
            info: Any = client.wait_for_reply(channels.kernel_info())
            notebook.metadata.language_info = info["content"]["language_info"]
            yield Kernel(client, name, agent)
            is_done = True
        finally:
            run_sync(_stop)(client, manager, now=not is_done)


async def _stop(client: NotebookClient, manager: AsyncKernelManager, now: bool) -> None:
    # After Ctrl+C, nbclient's tasks still wait for their cell, and would report the kernel's death.
    waiting = asyncio.all_tasks() - {asyncio.current_task()}
    for task in waiting:
        task.cancel()
    await asyncio.gather(*waiting, return_exceptions=True)
    if client.kc is not None:
        client.kc.stop_channels()
    if manager.has_kernel:
        await manager.shutdown_kernel(now=now)
