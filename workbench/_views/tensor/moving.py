"""What the tensor view's device picker offers: the devices, and the code for a move to one."""

from workbench._adapters.native.moving import move_code
from workbench._analysis.notebook import MAX_NAME_LENGTH
from workbench._devices.placement import devices
from workbench._views.base import registry
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.protocol import shorten
from workbench._views.tensor.schema import Device, Devices, Move


def code_for(array: object, known: str | None) -> Move:
    """The code `before` and `after` a device's name in quotes, and what else there is to say."""
    name = known or "x"
    before, after, note = move_code(array, name, MAX_NAME_LENGTH)
    note = note if known else f"`x` stands for this tensor. {note}".strip()
    return {"before": f"{name} = {before}", "after": after, "note": note}


def _devices() -> Reply[Devices]:
    """Asked only when the picker opens, since listing them loads the GPU drivers."""
    listed = [Device(name=str(x), description=shorten(x.description, 120)) for x in devices()]
    return Reply({"devices": listed})


DEVICE_HANDLERS: Handlers = {"devices": _devices}
registry.common_handlers.update(DEVICE_HANDLERS)
