"""The `workbench` command."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import shutil
import sys
from itertools import pairwise
from pathlib import Path

from workbench import _core, _installed

__all__: list[str] = []

# As the default address, so that the link which the server prints opens the tour too. In a
# container there is often no user but root.
_LAB_OPTIONS = ["--LabApp.default_url=/lab/tree/01_tour.ipynb", "--allow-root"]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="workbench", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=_installed.VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print versions, instruction set, threads and devices")
    lab = commands.add_parser(
        "lab",
        help="copy the examples to a folder and open them in JupyterLab",
        epilog="Other options go to JupyterLab. Write their values with '=', as in --port=9000.",
        allow_abbrev=False,
    )
    lab.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("workbench-examples"),
        help="files already there are left as they are (default: %(default)s)",
    )
    arguments, others = parser.parse_known_args(argv)
    if arguments.command == "lab":
        # In `--port 9000` the value would pass for the folder.
        given = sys.argv[1:] if argv is None else argv
        if any(x in others and "=" not in x for x in _before(given, arguments.folder)):
            lab.error("put the folder before JupyterLab's options, and write them as --port=9000")
        _open_lab(arguments.folder.expanduser().resolve(), others)
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    else:
        _print_info()


def _before(words: list[str], folder: Path) -> list[str]:
    return [word for word, following in pairwise(words) if Path(following) == folder]


def _print_info() -> None:
    rows = {
        "workbench": _installed.VERSION,
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: _version_of(name) for name in ("numpy", "jupyterlab", "ipykernel", "anywidget")},
        "compiler": _core.compiler,
        "blas": " ".join(_core.blas_description().split()),
        "instruction set": (
            f"{_core.instruction_set()} (this processor runs {', '.join(_core.instruction_sets())})"
        ),
        "threads": str(_core.thread_count()),
        "devices": ", ".join(map(str, _core.devices())),
    }
    for label, value in rows.items():
        print(f"{label:<17}{value}")


def _version_of(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _copy_examples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for example in sorted((_installed.FOLDER / "_examples").glob("*.ipynb")):
        copy = folder / example.name
        if not os.path.lexists(copy):
            shutil.copyfile(example, copy)
            print(f"Copied {copy}")
        elif not copy.is_file() or copy.read_bytes() != example.read_bytes():
            print(f"Kept your {copy}; remove it to get the original back")


def _open_lab(folder: Path, options: list[str]) -> None:
    try:
        _copy_examples(folder)
    except OSError as error:
        sys.exit(f"workbench lab: cannot copy the examples to {folder}: {error.strerror}")
    if importlib.util.find_spec("sklearn") is None:
        print("The tour takes its data from scikit-learn: pip install scikit-learn")
    sys.stdout.flush()
    os.chdir(folder)
    # -P keeps a file of the user's, say random.py, from shadowing a module that the server needs.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyterlab", *_LAB_OPTIONS, *options])
