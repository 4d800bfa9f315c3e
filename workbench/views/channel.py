"""The kernel's end of the comm that the JupyterLab extension opens."""

import comm
from comm.base_comm import BaseComm

from workbench.views import registry, sidebar
from workbench.views.protocol import COMM_TARGET, Json


def listen() -> None:
    registry.serve("sidebar", sidebar.HANDLERS)
    comm.get_comm_manager().register_target(COMM_TARGET, _accept)


def _accept(channel: BaseComm, _opening: Json) -> None:
    def answer(msg: Json) -> None:
        data, buffers = registry.respond(msg["content"]["data"])
        channel.send(data, buffers=list(buffers))

    # Not `on_msg`, which fires IPython's execution hooks around each message: from our thread,
    # they would show and close the Matplotlib figure that a running cell is still drawing.
    channel.handle_msg = answer  # type: ignore[method-assign]
