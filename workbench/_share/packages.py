"""Which installed packages a notebook imported, and how to get the same ones again."""

import json
import os
from collections.abc import Mapping
from importlib import metadata

from workbench._share import repository

OURS = "tensor-workbench"


def imported(modules: Mapping[str, str]) -> dict[str, str]:
    """The version of each package that owns one of these modules, which map to their files."""
    owners = metadata.packages_distributions()
    candidates = {name for module in modules for name in owners.get(module.split(".")[0], [])}
    loaded = {os.path.normpath(file) for file in modules.values()}

    # Packages share namespaces, and a file beside the notebook may have the name of one.
    def is_loaded(package: metadata.Distribution) -> bool:
        files = package.files
        return files is None or any(os.path.normpath(x.locate()) in loaded for x in files)

    found = filter(is_loaded, map(metadata.distribution, candidates))
    return {x.name: x.version for x in found if x.name.replace("_", "-") != OURS}


def requirement(name: str) -> str | None:
    """None if it came from a file or a folder: its name may be a stranger's on an index."""
    package = metadata.distribution(name)
    origin = json.loads(package.read_text("direct_url.json") or "null")
    if origin is None:
        return f"{name}=={package.version.partition('+')[0]}"  # An index has no local versions.
    address = repository.public_address(origin["url"])
    if address is None or origin.get("vcs_info", {}).get("vcs") != "git":
        return None
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{name} @ git+{address}@{origin['vcs_info']['commit_id']}{inside}"
