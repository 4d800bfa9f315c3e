"""`workbench share`: runs notebooks, and writes a folder that is ready to push and launch."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.share import binder, draws, folder, manifest, notebooks, packages, repository
from workbench.share.errors import ShareError
from workbench.share.observing import Run, observe

MOST_FILES_NAMED = 5
LEFT_OUT = {".git", ".ipynb_checkpoints", "__pycache__"}

_RUNS_IN_A_COPY = (
    "\nA notebook runs in a copy of the shared folder, as it will on Binder. "
    "Name each file or folder that it needs with --include."
)


def share(
    paths: Sequence[Path],
    to: Path,
    include: Sequence[Path],
    repo: str | None,
    ref: str,
    timeout: int | None,
) -> None:
    loaded = {_absolute(path): notebooks.read(path) for path in paths}
    to = _absolute(to)
    included = [x for path in include for x in _files_in(_absolute(path), to) if x not in loaded]
    names = _layout([*loaded, *included], to)
    written = [*names.values(), *binder.FILES, manifest.NAME]
    for name in [to.name, *(names[path] for path in loaded)]:
        if name != (legible := os.fsencode(name).decode(errors="backslashreplace")):
            raise ShareError(f"the name {legible} is not in UTF-8, as a link needs; rename it")
    folder.replaceable(to, written)
    first = next(iter(loaded))
    address = (
        repository.named(repo)
        if repo
        else repository.remote_of(to) or repository.remote_of(first.parent)
    )

    runs = []
    with folder.scratch_copy({name: path for path, name in names.items()}) as copy:
        for path, notebook in loaded.items():
            runs.append(observe(notebook, names[path], copy, manifest.PROJECTION_SEED, timeout))
            if failure := runs[-1].failure:
                hint = _RUNS_IN_A_COPY if _lacks_a_file(failure.cause) else ""
                raise ShareError(f"{failure}{hint}\nNothing was written.")

    pins = {name: packages.requirement(name) for run in runs for name in run.libraries}
    link = address and repository.launch_link(address, ref, names[first])
    kept = folder.edited(to, written)
    with folder.staged(to, written, kept) as new:
        folder.fill(new, {name: path for path, name in names.items()})
        for path, notebook in loaded.items():
            notebooks.write(notebook, new / names[path])
        binder.write(new, to.name, [names[x] for x in loaded], filter(None, pins.values()), link)
        record = manifest.Manifest(
            format=manifest.FORMAT,
            version=manifest.VERSION,
            projection_seed=manifest.PROJECTION_SEED,
            tolerances=manifest.TOLERANCES,
            notebooks=[run.record for run in runs],
            included=[names[path] for path in dict.fromkeys(included)],
            files={x: manifest.digest(new / x) for x in written if x != manifest.NAME},
        )
        manifest.write(record, new)

    warnings = [line for run in runs for line in _warnings(run)]
    warnings += [
        f"{name} was not installed from an index or from git; add it to binder/requirements.txt"
        for name, pin in pins.items()
        if pin is None
    ]
    warnings += [f"{old} had been edited, and is kept as {spare}" for old, spare in kept.items()]
    if not link:
        warnings.append("there is no git remote, so the README has no launch badge; use --repo")
    for line in warnings:
        print(f"warning: {line}", file=sys.stderr)
    print(f"Wrote {to}")
    print(f"Push it as the top folder of {address or 'a public repository'}")
    if link:
        print(f"It then launches at {link}")


def _absolute(path: Path) -> Path:
    """A link keeps its own name and place, since those are what a notebook refers to."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _files_in(path: Path, to: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif not path.is_dir():
        raise ShareError(f"cannot include {path}: there is no such file or folder")
    elif path.is_symlink() and path.resolve() in (x.resolve() for x in path.parents):
        raise ShareError(f"cannot include {path}: it links to a folder that holds it")
    else:
        for entry in sorted(path.iterdir()):
            if entry.name not in LEFT_OUT and entry.resolve() != to.resolve():
                yield from _files_in(entry, to)


def _layout(files: Sequence[Path], to: Path) -> dict[Path, str]:
    """Each file's path in the shared folder. They lie to one another as they do here."""
    top = os.path.commonpath([file.parent for file in files])
    names = {file: file.relative_to(top).as_posix() for file in files}
    for file, name in names.items():
        if file.resolve().is_relative_to(to.resolve()):
            raise ShareError(f"{file} is inside {to}, where it would be overwritten")
        if ".git" in name.split("/"):
            raise ShareError(f"cannot include {file}: git's own files may hold credentials")
        if name.partition("/")[0] in ("README.md", "binder", ".binder", manifest.NAME):
            raise ShareError(f"cannot include {file}: a shared folder has its own {name}")
    return names


def _lacks_a_file(cause: str) -> bool:
    return cause.startswith(("FileNotFoundError", "ModuleNotFoundError", "OSError"))


def _warnings(run: Run) -> Iterator[str]:
    def at(number: int) -> str:
        return f"{run.record['path']}, cell {number}"

    for device, number in run.devices.items():
        if device.startswith(("cuda", "opencl")):
            yield f"{at(number)} runs on {device}, and Binder has no GPU"
    files = sorted(run.files.items(), key=lambda pair: pair[::-1])
    for file, number in files[:MOST_FILES_NAMED]:
        yield (
            f"{at(number)} reads {file}, which is outside the folder and will not be on Binder; "
            "--include it, and read it by a relative path"
        )
    if len(files) > MOST_FILES_NAMED:
        yield f"{run.record['path']} reads {len(files) - MOST_FILES_NAMED} more such files"
    if excess := [peak for peak in run.memory if peak > binder.MEMORY_BYTES]:
        yield (
            f"{at(run.memory[min(excess)])} takes the kernel past Binder's 2 GB of memory; "
            f"its peak is {max(excess) / 1e9:.1f} GB"
        )
    drawn: dict[str, int] = {}
    for cell in run.record["cells"]:
        for generator in cell["unseeded"]:
            drawn.setdefault(generator, cell["number"])
    for generator, number in drawn.items():
        yield f"{at(number)} {draws.unseeded(generator)}"
