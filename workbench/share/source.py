"""The workbench's own source as an archive that pip can install."""

import gzip
import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

from workbench import _installed

STEM = f"tensor_workbench-{_installed.VERSION}"
ARCHIVE = f"{STEM}.tar.gz"
# One date for all, so that sharing again changes no byte. A wheel takes none before 1980.
DATE = 1_600_000_000


def write(file: Path) -> None:
    with (
        gzip.GzipFile(file, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, path in sorted(_files()):
            content = path.read_bytes()
            entry = tarfile.TarInfo(f"{STEM}/{name}")
            entry.size, entry.mtime = len(content), DATE
            archive.addfile(entry, io.BytesIO(content))


def _files() -> Iterator[tuple[Path, Path]]:
    """What the build kept of its input, and the Python as it is now."""
    for kept, place in [("_source", ""), ("_examples", "examples")]:
        folder = _installed.FOLDER / kept
        yield from ((place / x.relative_to(folder), x) for x in folder.rglob("*") if x.is_file())
    package = Path(__file__).parents[1]
    for pattern in ("*.py", "*.pyi", "py.typed"):
        yield from (("workbench" / x.relative_to(package), x) for x in package.rglob(pattern))
