"""`Cluster`: connecting, taking workers in, asking after them and closing."""

import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

from workbench._base.block import Block
from workbench._core import Device
from workbench.cluster._health import Health

if TYPE_CHECKING:
    from workbench.cluster._worker import Worker

MAX_LOCAL_WORKERS = 64
# Dask's workers send two heartbeats a second at most.
MIN_TIMEOUT, MAX_TIMEOUT = 2, 86_400


class Cluster(Block):
    """A connected Dask cluster, as `connect` gives it. A `with` block closes it at the end."""

    __module__ = "workbench.cluster"
    _connected: ClassVar["Cluster | None"] = None

    def __init__(self, client: Any, workers: int, timeout: float) -> None:
        from workbench.cluster._link import Link

        _check_client(client)
        if isinstance(workers, bool) or not isinstance(workers, int):
            raise TypeError(f"cluster.connect: workers is a count, not {type(workers).__name__}")
        if not 1 <= workers <= MAX_LOCAL_WORKERS:
            raise ValueError(
                f"cluster.connect: workers is from 1 to {MAX_LOCAL_WORKERS}, not {workers}"
            )
        self._timeout = _seconds("cluster.connect", timeout, MIN_TIMEOUT)
        self._workers: dict[str, Worker] = {}
        self._owned = ExitStack()
        if last := Cluster._connected:
            if last.client is client:
                self._owned = last._owned.pop_all()
            last.close()
        with ExitStack() as on_error:
            on_error.push(self._owned)
            self._link = Link(self._client_for(client, workers), self._timeout)
            on_error.callback(self._link.close, "was never connected")
            self.refresh()
            if not self._workers:
                raise ValueError(
                    "cluster.connect: the cluster has no workers yet; "
                    "call client.wait_for_workers(1) first"
                )
            on_error.pop_all()
        Cluster._connected = self
        # `atexit` comes too late: by then Python has shut the thread pools that Dask works with.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]

    @property
    def client(self) -> Any:
        """The Dask client."""
        return self._link.client

    @property
    def devices(self) -> list[Device]:
        """The devices of every worker that has not been given up, worker by worker."""
        living = (worker for worker in self._workers.values() if not worker.loss)
        return [device for worker in living for device in worker.devices]

    def health(self, timeout: float = 2) -> list[Health]:
        """Ask every worker at once how it is, and wait at most `timeout` seconds."""
        from workbench.cluster._checks import health_of

        seconds = _seconds("cluster.health", timeout, 0)
        return health_of(self._link, list(self._workers.values()), seconds)

    def refresh(self) -> list[Device]:
        """Take in the workers that have joined or recovered since, and give `devices`."""
        from workbench.cluster._checks import admit_workers

        admit_workers(self._link, self._workers, self._timeout)
        return self.devices

    def close(self) -> None:
        """Free the remote tensors, and stop whatever `connect` started."""
        if Cluster._connected is self:
            Cluster._connected = None
        self._link.close("belongs to a cluster that has been closed")
        if self._link.is_in_this_process():
            self._link.let_finish()
            self._owned.close()

    def _exited(self, error: BaseException | None) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Cluster({', '.join(map(str, self.devices)) or 'no devices'})"

    def _client_for(self, given: Any, workers: int) -> Any:
        from distributed import Client

        from workbench.cluster._local import local_cluster

        if isinstance(given, Client):
            return given
        if given is None:
            given = self._owned.enter_context(local_cluster(workers))
        client = Client(given, timeout=self._timeout, set_as_default=False)
        self._owned.callback(client.close)
        return client


def _check_client(client: Any) -> None:
    from distributed import Client

    if not isinstance(client, Client | str | None):
        raise TypeError(
            "cluster.connect: needs a Dask client, the address of a scheduler or None, "
            f"not {type(client).__name__}"
        )
    if isinstance(client, Client) and (client.status != "running" or client.asynchronous):
        state = "asynchronous" if client.status == "running" else client.status
        raise ValueError(f"cluster.connect: needs a running, blocking client; this one is {state}")


def _seconds(caller: str, timeout: float, least: float) -> float:
    if not isinstance(timeout, int | float):
        raise TypeError(f"{caller}: timeout is a number of seconds, not {type(timeout).__name__}")
    if not (least <= timeout <= MAX_TIMEOUT and timeout > 0):
        span = f"from {least} to" if least else "above 0 and at most"
        raise ValueError(f"{caller}: timeout is {span} {MAX_TIMEOUT:,} seconds, not {timeout}")
    return float(timeout)
