"""The ipywidgets that edit a session."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import ipywidgets as widgets

from workbench._adapters.samples import Shape
from workbench._analysis.explorer import catalogue
from workbench._analysis.explorer.call import Attribute, Call, Input, parse
from workbench._base.formats import counted
from workbench._views.base.protocol import shorten
from workbench._views.explorer.session import Session

SLIDER_REACH = 5
NOTCHES = 20  # to a unit of the slider


class Controls:
    """Calls `on_change` after each edit. With `browsing`, there is a choice of op too."""

    def __init__(self, session: Session, on_change: Callable[[], None], browsing: bool) -> None:
        self._session, self._on_change = session, on_change
        self._is_echo = False
        self._slider_unit = 1
        self._arguments = _row()
        rows = [self._chooser()] if browsing else []
        self.box = widgets.VBox([*rows, self._arguments, self._element_editor()])
        self.box.add_class("wb-explorer-controls")
        self._show_call()

    def pick(self, position: int, index: Shape) -> None:
        """Points the element editor at an element of an input."""
        with self._session.lock, self._echoing():
            self._session.picked = (position, index)
            array = self._session.call.inputs[position].array
            self._input.index = position
            self._index.value = ", ".join(map(str, index))
            self._value.value = str(array[index]) if array.size else ""
            slides = array.size > 0 and array.dtype.kind == "f" and abs(float(array[index])) < 1e30
            self._slider.layout.display = None if slides else "none"
            if slides:
                # The slider's own range stays put, since the browser writes back when that moves.
                element = float(array[index])
                self._slider_unit = 10 ** math.ceil(math.log10(max(abs(element) / SLIDER_REACH, 1)))
                self._slider.value = self._notch(element) / NOTCHES

    def _chooser(self) -> widgets.Box:
        ops = widgets.Dropdown(
            options=list(catalogue.ops()), value=self._session.call.name, **_look("op", 250)
        )
        search = widgets.Text(placeholder="name or description", **_look("find", 200))
        count = widgets.Label(f"{len(ops.options)} ops")

        def choose(name: str | None) -> None:
            if name is not None and name != self._session.call.name:
                self._session.open(Call(catalogue.find(name), (), {}))
                self._show_call()

        def narrow(words: str) -> None:
            found = catalogue.search(words)
            count.value = counted(len(found), "op")
            with self._echoing():
                ops.options = found
                ops.value = next(iter(found), None) if words.strip() else self._session.call.name
            choose(ops.value)

        return _row(self._wired(ops, choose), self._wired(search, narrow), count)

    def _element_editor(self) -> widgets.Box:
        self._input = widgets.Dropdown(**_look("element of", 170))
        self._index = _text("at", "", 100)
        self._value = _text("value", "", 130)
        self._slider = widgets.FloatSlider(
            min=-SLIDER_REACH, max=SLIDER_REACH, step=1 / NOTCHES, readout=False, **_look("", 180)
        )
        self._slider.tooltip = "The element's value"
        self._editor = _row(
            self._wired(self._input, lambda _: self._edit(self._pick_first, self._input.index)),
            self._wired(self._index, partial(self._edit, self._pick_typed)),
            self._wired(self._value, partial(self._edit, self._write_typed)),
            self._wired(self._slider, partial(self._edit, self._write_slid)),
        )
        return self._editor

    def _show_call(self) -> None:
        call = self._session.call
        stale = self._arguments.children
        self._arguments.children = [
            *map(self._shape_control, call.inputs),
            *map(self._attribute_control, call.attributes),
        ]
        for control in stale:
            close(control)
        with self._echoing():
            self._input.options = [each.name for each in call.inputs]
        self._editor.layout.display = None if call.inputs else "none"
        if call.inputs:
            self._pick_first(0)

    def _shape_control(self, each: Input) -> widgets.Widget:
        def reshape(text: str) -> None:
            each.reshape(text)
            self._session.pinned = None
            self._pick_first(self._session.call.inputs.index(each))

        control = _text(f"{each.name} shape", ", ".join(map(str, each.array.shape)))
        return self._wired(control, partial(self._edit, reshape))

    def _attribute_control(self, attribute: Attribute) -> widgets.Widget:
        name, value = attribute.name, attribute.value
        if isinstance(value, bool):
            control = widgets.Checkbox(value, indent=False, **_look(name))
        elif attribute.choices and value in attribute.choices:
            options = [(str(choice), choice) for choice in attribute.choices]
            control = widgets.Dropdown(options=options, **_look(name, 7 * len(name) + 120))
            control.index = attribute.choices.index(value)
        else:
            control = _text(name, shorten(str(value), 200))

        def assign(new: Any) -> None:
            is_typed = isinstance(control, widgets.Text)
            attribute.value = self._session.call.setting(new) if is_typed else new

        return self._wired(control, partial(self._edit, assign))

    def _pick_first(self, position: int) -> None:
        self.pick(position, (0,) * self._session.call.inputs[position].array.ndim)

    def _pick_typed(self, text: str) -> None:
        self.pick(self._input.index, self._picked_input().locate(text))

    def _write_typed(self, text: str) -> None:
        index = self._picked_input().locate(self._index.value)
        self._picked_input().write(index, parse(text))
        self.pick(self._input.index, index)

    def _write_slid(self, value: float) -> None:
        each = self._picked_input()
        index = each.locate(self._index.value)
        value = round(value * NOTCHES) * self._slider_unit / NOTCHES
        # The browser also reports the notch it was just given, which must not round the element.
        if self._notch(value) != self._notch(float(each.array[index])):
            each.write(index, value)
        with self._echoing():
            self._value.value = str(each.array[index])

    def _notch(self, element: float) -> int:
        return round(element / self._slider_unit * NOTCHES)

    def _picked_input(self) -> Input:
        return self._session.call.inputs[self._session.picked[0]]

    def _edit(self, change: Callable[[Any], None], value: Any) -> None:
        self._session.edit(partial(change, value))

    def _wired(self, control: widgets.Widget, respond: Callable[[Any], None]) -> widgets.Widget:
        def changed(change: Any) -> None:
            with self._session.lock:
                if not self._is_echo:
                    respond(change.new)
                    self._on_change()

        control.observe(changed, "value")
        return control

    @contextmanager
    def _echoing(self) -> Iterator[None]:
        """Sets controls to match the session, without that counting as an edit."""
        was, self._is_echo = self._is_echo, True
        try:
            yield
        finally:
            self._is_echo = was


def close(widget: widgets.Widget) -> None:
    """Closes a widget with all its parts, each of which has a comm of its own."""
    for part in (*getattr(widget, "children", ()), widget.layout, getattr(widget, "style", None)):
        if isinstance(part, widgets.DOMWidget):
            close(part)
        elif part is not None:
            part.close()
    widget.close()


def _row(*children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children, layout={"flex_flow": "row wrap"})


def _text(label: str, value: str, width: int | None = None) -> widgets.Text:
    width = width or 7 * (len(label) + min(max(len(value), 6), 30)) + 36
    return widgets.Text(value, continuous_update=False, **_look(label, width))


def _look(label: str, width: int | None = None) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "initial"},
        "layout": {"width": f"{width}px" if width else "auto", "margin": "2px 14px 2px 2px"},
    }
