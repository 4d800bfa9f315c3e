"""The code that puts an array on one of our devices."""

from workbench._core import Tensor
from workbench._tensor.variable import Variable


def move_code(array: object, name: str, max_name_length: int) -> tuple[str, str, str]:
    """The code before and after a device's name in quotes, and a note on what it does."""
    if isinstance(array, Variable):
        is_named = array.name is not None and len(array.name) <= max_name_length
        details = f", name={array.name!r}" if is_named else ""
        details += "" if array.trainable else ", trainable=False"
        note = "This makes a new Variable. `model.to(device)` moves a module's in place."
        return f"wb.Variable({name}.to_device(", f"){details})", note
    before = f"{name}.to_device(" if isinstance(array, Tensor) else f"wb.asarray({name}, device="
    return before, ")", ""
