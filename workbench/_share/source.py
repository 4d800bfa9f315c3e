"""The workbench's own source as an archive that pip can install."""

import gzip
import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

from workbench._base import installed
from workbench._share import including, notebooks

STEM = f"tensor_workbench-{installed.VERSION}"
ARCHIVE = f"{STEM}.tar.gz"
# One date for all, so that sharing again changes no byte. A wheel takes none before 1980.
DATE = 1_600_000_000


def archive() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in sorted(_files()):
            entry = tarfile.TarInfo(f"{STEM}/{name}")
            entry.size, entry.mtime = len(content), DATE
            tar.addfile(entry, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def _files() -> Iterator[tuple[Path, bytes]]:
    """What the build kept of its input, and the Python as it is now."""
    kept, package = installed.FOLDER / "_source", Path(__file__).parents[1]
    settings = [kept / "labextension" / name for name in (".gitignore", ".npmrc")]
    for file in including.select([kept, *filter(Path.is_file, settings)]).files:
        yield file.relative_to(kept), file.read_bytes()
    for pattern in ("*.py", "*.pyi", "py.typed"):
        for file in package.rglob(pattern):
            yield "workbench" / file.relative_to(package), file.read_bytes()
    # In a clone, `make lab` has the user work among the examples, and save outputs in them.
    for file in (installed.FOLDER / "_examples").glob("[0-9][0-9]_*.ipynb"):
        lesson = notebooks.read(file)
        notebooks.clear(lesson)
        yield Path("examples", file.name), notebooks.encoded(lesson)
