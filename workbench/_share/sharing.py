"""`workbench share`: runs notebooks, and writes a folder that is ready to push and launch."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from workbench._base.redaction import redact
from workbench._share import (
    binder,
    comparing,
    draws,
    folder,
    including,
    manifest,
    notebooks,
    packages,
    privacy,
    repository,
    text_changes,
)
from workbench._share.errors import ShareError
from workbench._share.notebooks import Notebook
from workbench._share.observing import Run, add_second_texts, observe
from workbench._views.base.protocol import shorten

MAX_FILES_NAMED = 5

_MISSING_FILE_ERRORS = ("FileNotFoundError", "ModuleNotFoundError", "OSError")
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
    selection = including.select([_absolute(path) for path in include], to)
    included = [path for path in selection.files if path not in loaded]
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
    for path, reason in selection.left_out.items():
        if path not in loaded:
            notice = f"left out {os.path.relpath(path)}, since {reason}"
            print(f"warning: {notice}; to share it, name it with --include", file=sys.stderr)

    files = {name: path for path, name in names.items()}
    to_run = {names[path]: notebook for path, notebook in loaded.items()}
    runs, executed = _run_all(to_run, files, timeout)
    warnings = [line for run in runs for line in _warnings(run)]
    warnings += _run_again(runs, to_run, files, timeout)

    pins = {name: packages.requirement(name) for run in runs for name in run.libraries}
    link = address and repository.launch_link(address, ref, names[first])
    kept = folder.edited(to, written)
    with folder.staged(to, written, kept) as new:
        folder.fill(new, files)
        for name, notebook in (_included_notebooks(files) | executed).items():
            notebooks.write(notebook, new / name)
        warnings += [line for name in files for line in _exposures(name, new, name in to_run)]
        binder.write(new, to.name, list(to_run), filter(None, pins.values()), link)
        record = manifest.Manifest(
            format=manifest.FORMAT,
            version=manifest.VERSION,
            projection_seed=manifest.PROJECTION_SEED,
            tolerances=manifest.TOLERANCES,
            notebooks=[run.record for run in runs],
            included=[names[path] for path in included],
            files={x: manifest.digest(new / x) for x in written if x != manifest.NAME},
        )
        manifest.write(record, new)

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


def _run_all(
    to_run: Mapping[str, Notebook], files: Mapping[str, Path], timeout: int | None
) -> tuple[list[Run], dict[str, Notebook]]:
    """Also gives the notebooks with their outputs, as they may be published."""
    runs, executed = [], {}
    with folder.scratch_copy(files) as copy:
        for name, notebook in deepcopy(dict(to_run)).items():
            runs.append(observe(notebook, name, copy, manifest.PROJECTION_SEED, timeout))
            if failure := runs[-1].failure:
                hint = _RUNS_IN_A_COPY if failure.cause.startswith(_MISSING_FILE_ERRORS) else ""
                raise ShareError(f"{failure}{hint}\nNothing was written.")
            executed[name] = _published(notebook, copy)
    return runs, executed


def _run_again(
    runs: Sequence[Run],
    to_run: Mapping[str, Notebook],
    files: Mapping[str, Path],
    timeout: int | None,
) -> list[str]:
    """Adds to the records what differs from run to run, and gives warnings of it."""
    if not any(any(x["texts"].values()) for run in runs for x in run.record["cells"]):
        return []
    print("Running again, to see which text varies", file=sys.stderr, flush=True)
    try:
        second_runs, _ = _run_all(to_run, files, timeout)
    except ShareError as error:
        cause = str(error).partition("\n")[0]
        return [f"a second run failed, so `verify` may fail too: {cause}"]
    warnings: list[str] = []
    for first, second in zip(runs, second_runs, strict=True):
        add_second_texts(first.record, second.record)
        if not any(cell["unseeded"] for cell in first.record["cells"]):  # That has its warning.
            warnings += _variations(first.record, second.record)
    return warnings


def _variations(first: manifest.NotebookRecord, second: manifest.NotebookRecord) -> Iterator[str]:
    for cell, again in zip(first["cells"], second["cells"], strict=True):
        place = f"{first['path']}, cell {cell['number']}"
        differences = comparing.of_tensors(cell, again, manifest.TOLERANCES)
        changes = text_changes.varying(cell["texts"]["text"], again["texts"]["text"])
        if any(x.verdict is comparing.Verdict.DIFFERENT for x in differences):
            yield f"{place} shows other tensors in each run; seed them, or tag the cell `varies`"
        elif change := next((x for x in changes if not x.is_of("time")), None):
            text = shorten(change.texts[0] or change.lines[0] or change.lines[1] or "", 60)
            yield f"{place} prints {text!r}, which varies from run to run; `verify` will skip it"


def _published(notebook: Notebook, copy: Path | None = None) -> Notebook:
    notebook = notebooks.redacted(notebook, copy)
    for cell in notebook.cells:
        if cell.cell_type != "code":
            cell.source = redact(cell.source)
    return notebook


def _included_notebooks(files: Mapping[str, Path]) -> dict[str, Notebook]:
    """Those that cannot be published as they are."""
    found = {}
    for name in (x for x in files if x.endswith(".ipynb")):
        with suppress(ShareError):  # Then it is a file like any other.
            if (published := _published(notebook := notebooks.read(files[name]))) != notebook:
                found[name] = published
    return found


def _exposures(name: str, top: Path, is_notebook: bool) -> Iterator[str]:
    """What is private in a file that has to be shared as it is."""
    if privacy.names_the_home(top / name):
        yield f"{name} names your home folder; use a relative path in it"
    if is_notebook and (reason := privacy.by_content(top / name)):
        yield f"look at {name} before you push it, since {reason}"


def _layout(files: Sequence[Path], to: Path) -> dict[Path, str]:
    """Each file's path in the shared folder. They lie to one another as they do here."""
    top = os.path.commonpath([file.parent for file in files])
    names = {file: file.relative_to(top).as_posix() for file in files}
    for file, name in names.items():
        if file.resolve().is_relative_to(to.resolve()):
            raise ShareError(f"{file} is inside {to}, where it would be overwritten")
        if name.partition("/")[0] in ("README.md", "binder", ".binder", manifest.NAME):
            raise ShareError(f"cannot include {file}: a shared folder has its own {name}")
    return names


def _warnings(run: Run) -> Iterator[str]:
    def at(number: int) -> str:
        return f"{run.record['path']}, cell {number}"

    for device, number in run.devices.items():
        if device.startswith(("cuda", "opencl")):
            yield f"{at(number)} runs on {device}, and Binder has no GPU"
    files = sorted(run.files.items(), key=lambda pair: pair[::-1])
    for file, number in files[:MAX_FILES_NAMED]:
        yield (
            f"{at(number)} reads {file}, which is outside the folder and will not be on Binder; "
            "--include it, and read it by a relative path"
        )
    if len(files) > MAX_FILES_NAMED:
        yield f"{run.record['path']} reads {len(files) - MAX_FILES_NAMED} more such files"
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
