"""Putting files into a shared folder: all of them or none, and over nothing but our own."""

import os
import shutil
import signal
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from workbench._share import manifest
from workbench._share.errors import ShareError


def replaceable(folder: Path, wanted: Collection[str]) -> list[str]:
    """The files that an earlier `share` left there. It refuses if others are in the way."""
    nearest = next(x for x in (folder, *folder.parents) if os.path.lexists(x))
    if not nearest.is_dir():
        raise ShareError(f"{nearest} is not a folder")
    # A fresh clone of an empty repository holds only .git.
    if nearest != folder or all(entry.name == ".git" for entry in folder.iterdir()):
        return []
    if not (folder / manifest.NAME).exists():
        raise ShareError(
            f"{folder} is not empty and was not made by `workbench share`; choose a new folder"
        )
    ours = [*manifest.read(folder)["files"], manifest.NAME]
    for name in [*wanted, *ours]:
        path = folder / name
        is_foreign = os.path.lexists(path) and (name not in ours or path.is_dir())
        if is_foreign or not path.parent.resolve().is_relative_to(folder.resolve()):
            raise ShareError(f"{path} was not made by `workbench share`; move it out of the way")
    return ours


def edited(folder: Path, wanted: Collection[str]) -> dict[str, str]:
    """The files of an earlier `share` that hold someone's work, each with a spare name."""
    if not (folder / manifest.NAME).exists():
        return {}
    earlier, spare = manifest.read(folder), {}
    for name in earlier["files"]:
        if manifest.has_changed(earlier, folder, name):
            names = (f"{name}.edited{number or ''}" for number in count())
            spare[name] = next(x for x in names if not (x in wanted or os.path.lexists(folder / x)))
    return spare


def fill(folder: Path, files: Mapping[str, Path]) -> None:
    for name, original in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, folder / name)
        (folder / name).chmod(original.stat().st_mode & 0o777 | 0o600)


@contextmanager
def scratch_copy(files: Mapping[str, Path]) -> Iterator[Path]:
    """Where notebooks run, so that they have only what Binder will have, and change nothing."""
    with tempfile.TemporaryDirectory() as temporary:
        # One level down, so that a notebook's ".." is not everyone's temporary folder.
        copy = Path(temporary).resolve() / "shared"
        copy.mkdir()
        fill(copy, files)
        yield copy


@contextmanager
def staged(folder: Path, names: Collection[str], kept: Mapping[str, str]) -> Iterator[Path]:
    """Gives an empty folder to write `names` in, and then moves them into place.

    The files of an earlier `share` go, but for those that are `kept` under other names.
    """
    earlier = replaceable(folder, names)
    nearest = next(x for x in (folder, *folder.parents) if x.is_dir())
    # On the same disk, so that each move is a rename.
    with tempfile.TemporaryDirectory(dir=nearest, prefix=".workbench-") as temporary:
        yield (new := Path(temporary))
        with _signals_held() as received:
            # Not a TemporaryDirectory, which would delete the old files if they could not go back.
            old = Path(tempfile.mkdtemp(dir=nearest, prefix=".workbench-old-"))
            with ExitStack() as undo:
                undo.callback(old.rmdir)
                for name in earlier:
                    if os.path.lexists(folder / name):
                        spare = folder / kept[name] if name in kept else old / name
                        _move(folder / name, spare, undo)
                for name in names:
                    _move(new / name, folder / name, undo)
                if received:
                    raise KeyboardInterrupt
                undo.pop_all()
            shutil.rmtree(old)
            _remove_empty_parents(folder, earlier)


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Notes the signals that would end the command, so that none cuts a move or its undoing."""
    received: list[int] = []
    with ExitStack() as restore:
        for number in signal.SIGHUP, signal.SIGTERM, signal.SIGINT:
            restore.callback(signal.signal, number, signal.getsignal(number))
            signal.signal(number, lambda number, _frame: received.append(number))
        yield received


def _move(origin: Path, target: Path, undo: ExitStack) -> None:
    for parent in reversed([x for x in target.parents if not x.exists()]):
        parent.mkdir()
        undo.callback(parent.rmdir)
    undo.callback(_move_back, origin, target)
    origin.rename(target)


def _move_back(origin: Path, target: Path) -> None:
    if os.path.lexists(target) and not os.path.lexists(origin):
        target.rename(origin)


def _remove_empty_parents(folder: Path, names: Collection[str]) -> None:
    for name in names:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # It is not empty.
                (folder / parent).rmdir()
