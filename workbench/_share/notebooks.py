"""Reading a notebook, whatever wrote it, and naming its cells."""

import warnings
from pathlib import Path
from typing import Any, TypeAlias

import nbformat
from jsonschema import ValidationError
from nbformat.warnings import DuplicateCellId, MissingIDFieldWarning

from workbench._base.redaction import redact, redact_json
from workbench._io.storage import write_bytes
from workbench._share.errors import ShareError
from workbench._views.base.protocol import MIME_TYPE, shorten

# nbformat's nodes have no types.
Notebook: TypeAlias = Any
Cell: TypeAlias = Any

KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def read(path: Path) -> Notebook:
    """In the present version of the format, and set to the kernel that Binder has."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ShareError(f"cannot read {path}: {error.strerror}") from None
    try:
        notebook = _upgraded(content)
    except Exception as error:  # JSON of another shape fails anywhere in nbformat.
        raise ShareError(f"{path} is not a Jupyter notebook ({_cause(error)})") from None

    metadata = notebook.metadata
    language = metadata.get("kernelspec", {}).get("language") or "python"
    language = metadata.get("language_info", {}).get("name") or language
    if "python" not in language.lower():
        raise ShareError(f"{path} is written in {language}, and only Python can be run")
    metadata["kernelspec"] = dict(KERNEL)
    return notebook


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError) and error.absolute_path:
        return f"{'/'.join(map(str, error.absolute_path))} does not follow the format"
    return shorten(str(error).partition("\n")[0], 200) or "its JSON has another shape"


def _upgraded(content: bytes) -> Notebook:
    library: Any = nbformat
    found = library.reader.reads(content)
    if not {"cells", "worksheets"} & found.keys():
        raise ValueError("it has no cells")
    with warnings.catch_warnings():
        # nbformat mends both.
        warnings.simplefilter("ignore", DuplicateCellId)
        warnings.simplefilter("ignore", MissingIDFieldWarning)
        notebook = library.convert(found, 4)
        notebook.nbformat_minor = max(notebook.nbformat_minor, library.v4.nbformat_minor)
        # Editors add fields of their own, which do no harm.
        _, notebook = library.validator.normalize(notebook, relax_add_props=True)
        library.validate(notebook, relax_add_props=True)
    for cell in notebook.cells:
        cell.source = cell.source.replace("\r\n", "\n")
    return library.from_dict(notebook)


def encoded(notebook: Notebook) -> bytes:
    return f"{nbformat.v4.writes(notebook)}\n".encode(errors="replace")  # type: ignore[no-untyped-call]


def write(notebook: Notebook, path: Path) -> None:
    write_bytes(path, encoded(notebook))


def clear(notebook: Notebook) -> None:
    """Drops its outputs."""
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None


def displays(notebook: Notebook) -> list[Notebook]:
    """The outputs that are neither printed text nor errors."""
    return [x for cell in notebook.cells for x in cell.get("outputs", []) if "data" in x]


def redacted(notebook: Notebook, folder: Path | None = None) -> Notebook:
    """A copy whose outputs and metadata have no private paths. Its code has to go on running."""
    copy: Notebook = nbformat.from_dict(redact_json(notebook, folder))  # type: ignore[no-untyped-call]
    for cell, original in zip(copy.cells, notebook.cells, strict=True):
        cell.source = original.source
    for output, original in zip(displays(copy), displays(notebook), strict=True):
        if output.data.get(MIME_TYPE) != original.data.get(MIME_TYPE):
            output.data.pop("image/png", None)  # It may be a picture of the path.
    return copy


def runnable(notebook: Notebook) -> list[tuple[int, Cell]]:
    """The cells that a run gives a number to, each after its place among all the cells."""
    return [
        (index, cell)
        for index, cell in enumerate(notebook.cells)
        if cell.cell_type == "code"
        and cell.source.strip()
        and "skip-execution" not in cell.metadata.get("tags", [])
    ]


def opening(source: str) -> str:
    """The line by which a reader knows a cell."""
    return shorten(redact(source.strip().partition("\n")[0]), 60)
