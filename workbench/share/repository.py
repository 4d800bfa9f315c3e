"""Where a shared folder will be pushed, and the link that launches it from there."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

from workbench.share.errors import ShareError

_HOST, _PATH = r"(?P<host>\w[\w.-]*)", r"(?P<path>[\w.~%+-][\w.~%+/-]*)"
# All up to the last @ is a user and a password, which may hold anything.
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|git)://(.*@)?{_HOST}(?P<port>:\d+)?/{_PATH}([?#][^@]*)?", re.DOTALL
)
_SCP = re.compile(rf"(.*@)?{_HOST}:/?{_PATH}")


def public_address(url: str) -> str | None:
    """The web address of a repository, with no credentials. None if it is not on a host."""
    if found := _URL.fullmatch(url):
        is_web = found["scheme"].startswith("http")
        scheme, port = (found["scheme"], found["port"] or "") if is_web else ("https", "")
    elif "://" not in url and (found := _SCP.fullmatch(url)):
        scheme, port = "https", ""
    else:
        return None
    return f"{scheme}://{found['host'].lower()}{port}/{found['path'].rstrip('/')}"


def named(repo: str) -> str:
    """The address that the user means by `--repo`."""
    if re.fullmatch(r"[\w-]+/[\w.-]+", repo):
        repo = f"https://github.com/{repo}"
    elif re.match(r"[\w-]+(\.[\w-]+)+/", repo):
        repo = f"https://{repo}"
    if (address := public_address(repo)) is None:
        # It is not quoted, as it may hold a password.
        raise ShareError("--repo takes a repository's URL, or OWNER/NAME on GitHub")
    return address


def remote_of(folder: Path) -> str | None:
    """That of the repository which holds a folder, or would hold it."""
    existing = next(x for x in (folder, *folder.parents) if x.is_dir())
    names = _git(existing, "remote").split()
    if not names:
        return None
    chosen = "origin" if "origin" in names else names[0]
    return public_address(_git(existing, "config", "--get", f"remote.{chosen}.url"))


def launch_link(address: str, ref: str, notebook: str) -> str:
    host, _, path = address.partition("://")[2].partition("/")
    path = path.removesuffix(".git")
    spec = {"github.com": f"gh/{path}", "gitlab.com": f"gl/{quote(path, safe='')}"}.get(
        host, f"git/{quote(address, safe='')}"
    )
    # Binder decodes the query once, and what is left has to be a URL's path.
    page = quote(f"lab/tree/{quote(notebook)}", safe="")
    return f"https://mybinder.org/v2/{spec}/{quote(ref, safe='')}?urlpath={page}"


def _git(folder: Path, *words: str) -> str:
    if shutil.which("git") is None:
        return ""
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True, check=False)
    return done.stdout.decode(errors="replace").strip()
