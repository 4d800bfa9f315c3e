"""The files that make a folder launch on Binder, and its README."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from workbench._io.storage import write_bytes
from workbench._share import manifest, source

ARCHIVE = f"binder/{source.ARCHIVE}"
FILES = [
    "README.md",
    "binder/environment.yml",
    "binder/postBuild",
    "binder/requirements.txt",
    ARCHIVE,
]
MEMORY_BYTES = 2 * 10**9

# repo2docker reads only this file of the two, and only the first two parts of the version.
_ENVIRONMENT = f"""\
channels:
  - conda-forge
dependencies:
  - python={sys.version_info.major}.{sys.version_info.minor}
  - pip
"""

_POST_BUILD = f"""\
#!/usr/bin/env bash
# Tensor Workbench is on no package index, so it is built from the source beside this file.
set -euo pipefail
cd "$(dirname "$0")/.."
python -m pip install --no-cache-dir -r binder/requirements.txt ./{ARCHIVE}
"""

_README = """\
# {title}

{badge}{notebooks}

To run on your own machine, with Python {python} and a C++20 compiler:

```sh
bash binder/postBuild   # installs Tensor Workbench and the pinned packages with pip
jupyter lab
```

`workbench verify .` runs the notebooks again, and says whether each cell still shows the numbers
that are recorded in `{manifest}`.
"""


def write(
    folder: Path, title: str, notebooks: Sequence[str], pins: Iterable[str], link: str | None
) -> None:
    badge = f"[![Launch on Binder](https://mybinder.org/badge_logo.svg)]({link})\n\n"
    readme = _README.format(
        title=_as_text(title),
        badge=badge if link else "",
        notebooks="\n".join(f"- [{_as_text(path)}]({quote(path)})" for path in notebooks),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        manifest=manifest.NAME,
    )
    texts = {
        "README.md": readme,
        "binder/environment.yml": _ENVIRONMENT,
        "binder/postBuild": _POST_BUILD,
        "binder/requirements.txt": "".join(f"{pin}\n" for pin in sorted(pins, key=str.lower)),
    }
    (folder / "binder").mkdir(exist_ok=True)
    for name, text in texts.items():
        write_bytes(folder / name, text.encode())
    (folder / "binder" / "postBuild").chmod(0o755)
    write_bytes(folder / ARCHIVE, source.archive())


def _as_text(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#$~|]", r"\\\g<0>", " ".join(name.split()))
