"""What is said of a worker that is well, and of one that is not."""

from dataclasses import dataclass
from typing import Literal


class WorkerError(RuntimeError):
    """A worker cannot be used. `worker` is its name, such as "worker:1"."""

    __module__ = "workbench.cluster"

    def __init__(self, message: str, worker: str) -> None:
        super().__init__(message, worker)
        self.worker = worker

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Health:
    """One worker's answer to `Cluster.health`. The figures are None unless it is "ok".

    A "silent" worker did not answer in time, and may yet recover. A "lost" one has been given up,
    for the `reason` given.
    """

    __module__ = "workbench.cluster"

    worker: str
    address: str
    state: Literal["ok", "silent", "lost"]
    reason: str | None = None
    seconds: float | None = None
    """How long the answer took."""
    tensors: int | None = None
    nbytes: int | None = None
    """The memory that its devices hold."""

    @property
    def ok(self) -> bool:
        """Whether the worker answered in time."""
        return self.state == "ok"
