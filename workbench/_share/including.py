"""Which files `--include` stands for. In a folder, those that may be private are left out."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from workbench._share import privacy
from workbench._share.errors import ShareError

# Nobody misses these, so they are not listed.
GENERATED = {".git", ".ipynb_checkpoints", ".DS_Store", "__pycache__"}


class Selection(NamedTuple):
    files: list[Path]
    left_out: dict[Path, str]
    """Each with the reason."""


def select(named: Collection[Path], to: Path | None = None) -> Selection:
    """What is named is taken as it is, even inside a folder that would not bring it."""
    found: dict[Path, str | None] = {}
    for path in named:
        if ".git" in path.parts:
            raise ShareError(f"cannot include {path}: git's own files may hold credentials")
        if path.is_dir():
            found |= _entries(path, path.resolve(), to and to.resolve())
        elif not path.is_file():
            raise ShareError(f"cannot include {path}: there is no such file or folder")
    found = {path: reason for path, reason in found.items() if path not in named}
    files = [*filter(Path.is_file, named), *(path for path, reason in found.items() if not reason)]
    return Selection(sorted(set(files)), {path: reason for path, reason in found.items() if reason})


def _entries(folder: Path, top: Path, to: Path | None) -> Iterator[tuple[Path, str | None]]:
    for entry in sorted(folder.iterdir()):
        if entry.name in GENERATED or (entry.exists() and entry.resolve() == to):
            continue
        if reason := _reason_to_leave_out(entry, top):
            yield entry, reason
        elif entry.is_dir():
            yield from _entries(entry, top, to)
        else:
            yield entry, privacy.by_content(entry)


def _reason_to_leave_out(entry: Path, top: Path) -> str | None:
    if not entry.exists():
        return "it is a broken link"
    if not (entry.is_file() or entry.is_dir()):
        return "it is neither a file nor a folder"
    if entry.is_symlink():
        target = entry.resolve()
        if not target.is_relative_to(top):
            return "it links to a place outside the included folder"
        if target in (x.resolve() for x in entry.parents):
            return "it links to a folder that holds it"
        if any(privacy.by_name(x) for x in (target, *target.parents) if top in x.parents):
            return "it links to something that is left out"
    return privacy.by_name(entry)
