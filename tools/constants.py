"""Write the browser's copy of the constants on which it must agree with Python."""

import json
from pathlib import Path

from typescript import SOURCES, tidied

from workbench._analysis.monitor import layer_statistics
from workbench._base import formats
from workbench._views.base import palette, protocol
from workbench._views.monitor import picture as monitor_picture
from workbench._views.report import picture as report_picture
from workbench._views.tensor import backdrop, colour, frame, plots, thumbnail
from workbench._views.tensor import view as tensor_view

SHARED = {
    protocol: "MIME_TYPE COMM_TARGET",
    formats: "BYTE_UNITS TIME_UNITS BRIEF_RANGE ELEMENT_RANGE MAX_EXACT_COUNT",
    tensor_view: "REPLY_TILE_BYTES",
    plots: "MAP_WIDTH MAP_HEIGHT LARGEST_CELL THINNEST_MAP LINE_PLOT_HEIGHT MAX_RINGS",
    frame: "MAX_FACETS MAX_IMAGES NUMBERED_ROWS NUMBERED_COLUMNS",
    colour: "WIDEST_RATIO BINS",
    backdrop: "DEFAULT_OPACITY FADING",
    thumbnail: "FULL_CELL INFINITE_CELL NAN_CELL",
    layer_statistics: "ABSENT NOT_KEPT UNCOUNTED",
    monitor_picture: "FLOAT64",
    report_picture: "FACTOR_NAMES",
}


def constants_file() -> dict[Path, str]:
    colours = {name.lower(): value for name, value in vars(palette).items() if name.isupper()}
    sections = {palette: {"PALETTE": colours}} | {
        module: {name: getattr(module, name) for name in names.split()}
        for module, names in SHARED.items()
    }
    text = "// Written from the modules that tools/constants.py names by `make generate`.\n"
    for module, constants in sections.items():
        text += f"\n// {module.__name__}\n"
        for name, value in constants.items():
            text += f"export const {name} = {json.dumps(value, ensure_ascii=False)}"
            text += " as const;\n" if isinstance(value, tuple | dict) else ";\n"
    path = SOURCES / "common" / "constants.ts"
    return {path: tidied(path, text)}
