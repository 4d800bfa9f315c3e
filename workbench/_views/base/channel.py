"""The kernel's end of the comm that the JupyterLab extension opens."""

import sys

import comm
from comm.base_comm import BaseComm
from IPython.core.getipython import get_ipython

from workbench._analysis.notebook import release_flushed_outputs
from workbench._views.base import cells, changes
from workbench._views.base.protocol import COMM_TARGET, Json

SWITCH_INTERVAL_SECONDS = 0.0005


def listen() -> None:
    comm.get_comm_manager().register_target(COMM_TARGET, _accept)
    if shell := get_ipython():
        shell.events.register("post_run_cell", release_flushed_outputs)  # It takes each only once.
        shell.events.register("post_run_cell", cells.on_end)
        shell.events.register("pre_run_cell", cells.on_start)


def _accept(channel: BaseComm, _opening: Json) -> None:
    # A request gives up the GIL dozens of times, mostly in the kernel's sockets, and each time it
    # waits one interval for a running cell to hand it back. A thread that runs alone is unaffected.
    sys.setswitchinterval(min(sys.getswitchinterval(), SWITCH_INTERVAL_SECONDS))

    def answer(msg: Json) -> None:
        changes.answer(msg["content"]["data"], lambda x: channel.send(x.data, buffers=[*x.buffers]))

    # Not `on_msg`, which fires IPython's execution hooks around each message: from our thread,
    # they would show and close the Matplotlib figure that a running cell is still drawing.
    channel.handle_msg = answer  # type: ignore[method-assign]
