"""The one way from objects to their views. It is lazy, so that importing needs only NumPy."""

from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from workbench.views.view import View


def show(
    obj: object, view: Literal["graph", "tape"] | None = None, *, compare: object = None
) -> "View":
    """The interactive view of a tensor, a tape or a recording, which is also how they display.

    It takes NumPy, PyTorch and JAX arrays too. `compare` adds a second, and their difference.
    For a tape or a recording, `view="tape"` steps through its derivatives in place of the "graph".
    Its `widget()` method gives the same view as an ipywidgets widget.
    """
    from workbench import views

    return views.show(obj, view, compare=compare)


def explore(op_or_function: Any = None, *inputs: Any, **attributes: Any) -> "View":
    """An op, or any function of tensors, with controls for its inputs and its derivatives on show.

    With no argument it browses all the ops. Inputs that are left out get ready values.
    """
    from workbench.views.explorer import view

    return view.explore(op_or_function, inputs, attributes)


def mimebundle(obj: Any, include: Any = None, exclude: Any = None) -> Any:
    return show(obj)._repr_mimebundle_(include, exclude)


def live_display(obj: Any) -> Any:
    """How the view of `obj` displays itself while it can still change; else an `AttributeError`."""
    return show(obj)._ipython_display_  # type: ignore[attr-defined]
