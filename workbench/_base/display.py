"""How objects reach their views, which load on the first display so that importing stays quick.

The views register themselves for the types that they show, so nothing here knows any of them.
"""

import importlib
import sys
from typing import Any


def view_of(obj: object) -> Any:
    return _views().show(obj)


def mimebundle(obj: object, include: Any = None, exclude: Any = None) -> Any:
    return view_of(obj)._repr_mimebundle_(include, exclude)


def mimebundle_with_repr(obj: object, include: Any = None, exclude: Any = None) -> Any:
    """The same, but its plain text is the object's `repr`, in place of its view's."""
    view = view_of(obj)
    view._text = repr(obj)
    return view._repr_mimebundle_(include, exclude)


def live_display(obj: object) -> Any:
    """How the view of `obj` displays itself while it can still change; else an `AttributeError`."""
    return view_of(obj)._ipython_display_


def live_output(obj: object) -> Any:
    """Opens an output that follows `obj` in the running cell. None in a script or a terminal."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return _views().LiveOutput(obj) if hasattr(shell, "kernel") else None


def _views() -> Any:
    return importlib.import_module("workbench._views")
