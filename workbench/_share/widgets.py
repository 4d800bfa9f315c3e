"""What a notebook's widgets show, as markup that needs no kernel."""

from collections.abc import Iterator
from html import escape
from itertools import zip_longest

from nbconvert.filters.ansi import strip_ansi

from workbench._share.notebooks import WIDGET_VIEW, Notebook
from workbench._views.base.protocol import MIME_TYPE, Json
from workbench._views.page import html

WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
NO_CONTROLS = '<p class="wb-page-note">The controls that belong here need a running notebook.</p>'
# An explorer's own controls show no result, so nothing goes unchecked with them.
NO_EDITING = NO_CONTROLS.replace("<p ", "<p data-wb-explorer ")

Parts = Iterator[Json | str]
"""The snapshots of views, and the markup around them."""


def parts_of(data: Json, notebook: Notebook) -> list[Json | str]:
    """Those of an output. It has none unless it is a view or a widget."""
    if MIME_TYPE in data:
        return [data[MIME_TYPE]]
    if WIDGET_VIEW not in data:
        return []
    models = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    return list(_widget(data[WIDGET_VIEW]["model_id"], models))


def _widget(model: str, models: Json) -> Parts:
    state = models.get(model.removeprefix("IPY_MODEL_"), {}).get("state", {})
    name = state.get("_model_name")
    if "_snapshot" in state:
        yield state["_snapshot"]
    elif "wb-explorer-controls" in state.get("_dom_classes", []):
        yield NO_EDITING
    elif name in ("LabelModel", "HTMLModel", "HTMLMathModel"):
        value = escape(state.get("value", "")) if name == "LabelModel" else state.get("value", "")
        text = f"{escape(state.get('description', ''))} {value}".strip()
        yield f'<div class="wb-page-label">{text}</div>'
    elif name == "OutputModel":
        for output in state.get("outputs", []):
            yield from _output(output, models)
    elif "children" in state:
        yield from _layout(state, models)
    else:
        yield NO_CONTROLS


def _layout(state: Json, models: Json) -> Parts:
    children = [list(_widget(child, models)) for child in state["children"]]
    titles = state.get("titles", [])[: len(children)]
    if not any(titles) and _is_control_panel([part for parts in children for part in parts]):
        yield NO_CONTROLS
        return
    previous: list[Json | str] = []
    for parts, title in zip_longest(children, titles):
        if title:
            yield f'<section class="wb-page-section"><h4>{escape(title)}</h4>'
            yield from parts
            yield "</section>"
        elif not parts == previous == [NO_CONTROLS]:
            yield from parts
        previous = parts


def _is_control_panel(parts: list[Json | str]) -> bool:
    """Its labels, such as the figures beside a progress bar, mean nothing by themselves."""
    labels = sum(isinstance(x, str) and x.startswith('<div class="wb-page-label"') for x in parts)
    return NO_CONTROLS in parts and labels + parts.count(NO_CONTROLS) == len(parts)


def _output(output: Json, models: Json) -> Parts:
    data = output.get("data", {})
    if MIME_TYPE in data:
        yield data[MIME_TYPE]
    elif WIDGET_VIEW in data:
        yield from _widget(data[WIDGET_VIEW]["model_id"], models)
    elif "text/html" in data:
        yield "".join(data["text/html"])
    elif "image/png" in data:
        yield html.picture(data, output.get("metadata", {}))
    else:
        error = "ename" in output and f"{output['ename']}: {output['evalue']}"
        text = "".join(error or output.get("text") or data.get("text/plain", ""))
        yield f"<pre>{escape(strip_ansi(text))}</pre>"  # type: ignore[no-untyped-call]
