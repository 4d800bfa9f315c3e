"""Print all that a checkout needs to build, run and test, as `pyproject.toml` lists it."""

import tomllib
from itertools import chain
from pathlib import Path

config = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
extras = config["project"]["optional-dependencies"]
groups = [
    config["build-system"]["requires"],
    config["project"]["dependencies"],
    *(extras[name] for name in ("cluster", "docs", "examples", "metrics", "onnx", "test", "dev")),
]
print(*chain(*groups), sep="\n")
