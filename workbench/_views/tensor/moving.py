"""What the tensor view's device picker offers: the devices, and the code for a move to one."""

from workbench import Tensor, Variable, devices
from workbench._analysis.notebook import MAX_NAME_LENGTH
from workbench._views.base import registry
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.protocol import shorten
from workbench._views.tensor.schema import Device, Devices, Move


def code_for(array: object, known: str | None) -> Move:
    """The code `before` and `after` a device's name in quotes, and what else there is to say."""
    name, notes = known or "x", [] if known else ["`x` stands for this tensor."]
    if isinstance(array, Variable):
        is_named = array.name is not None and len(array.name) <= MAX_NAME_LENGTH
        details = f", name={array.name!r}" if is_named else ""
        details += "" if array.trainable else ", trainable=False"
        before, after = f"wb.Variable({name}.to_device(", f"){details})"
        notes.append("This makes a new Variable. `model.to(device)` moves a module's in place.")
    elif isinstance(array, Tensor):
        before, after = f"{name}.to_device(", ")"
    else:
        before, after = f"wb.asarray({name}, device=", ")"
    return {"before": f"{name} = {before}", "after": after, "note": " ".join(notes)}


def _devices() -> Reply[Devices]:
    """Asked only when the picker opens, since listing them loads the GPU drivers."""
    listed = [Device(name=str(x), description=shorten(x.description, 120)) for x in devices()]
    return Reply({"devices": listed})


DEVICE_HANDLERS: Handlers = {"devices": _devices}
registry.serve_every_output(DEVICE_HANDLERS)
