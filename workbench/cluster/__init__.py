"""The devices of a Dask cluster's workers, as devices of this process."""

import importlib.util
from typing import TYPE_CHECKING

from workbench.cluster._cluster import Cluster
from workbench.cluster._health import Health, WorkerError

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["Cluster", "Health", "WorkerError", "connect"]


def connect(
    client: "Client | str | None" = None, workers: int = 2, *, timeout: float = 10
) -> Cluster:
    """Add the devices of a cluster to `wb.devices()`, under names such as "worker:1/cpu:0".

    `client` is a Dask client or the address of a scheduler. With None, so many `workers` start on
    this machine, and stop when the cluster is closed or Python ends. They speak only TLS, with
    credentials that are made for this cluster.

    A worker that is silent for `timeout` seconds while work is waiting is given up, with its
    tensors. One cluster is connected at a time: connecting again closes the last.
    """
    if importlib.util.find_spec("distributed") is None:
        raise ImportError("cluster.connect: needs Dask's distributed, from the extra [cluster]")
    return Cluster(client, workers, timeout)
