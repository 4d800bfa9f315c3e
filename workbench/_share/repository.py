"""Where a shared folder will be pushed, and the link that launches it from there."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

from workbench._share.errors import ShareError

_HOST, _PATH = r"(?P<host>\w[\w.-]*)", r"(?P<path>[\w.~%+-][\w.~%+/-]*)"
# All up to the last @ is a user and a password, which may hold anything.
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|git)://(.*@)?{_HOST}(?P<port>:\d+)?/{_PATH}([?#][^@]*)?", re.DOTALL
)
_SCP = re.compile(rf"(.*@)?{_HOST}:/?{_PATH}")

_PROVIDERS = ("github.com", "gitlab.com")
# Where they take SSH on the port of HTTPS.
_SSH_FRONTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


def public_address(url: str) -> str | None:
    """The web address of a repository, with no credentials. None if it is not on a host."""
    found = _URL.fullmatch(url)
    if found and found["scheme"].startswith("http"):
        site = f"{found['scheme']}://{found['host'].lower()}{found['port'] or ''}"
    else:
        found = found if "://" in url else _SCP.fullmatch(url)
        if not (found and (host := _host_behind(found["host"]))):
            return None
        site = f"https://{host}"
    return f"{site}/{found['path'].rstrip('/')}"


def _host_behind(name: str) -> str | None:
    """In an SSH address, the host may be an alias from the user's configuration."""
    if name.lower() not in _PROVIDERS:
        # With -G, ssh prints its settings and connects to nothing.
        setting = re.search(r"^hostname (\S+)", _output_of("ssh", "-G", name), re.MULTILINE)
        name = setting[1] if setting else name
    host = _SSH_FRONTS.get(name.lower(), name.lower())
    return host if re.fullmatch(r"([a-z0-9-]+\.)+[a-z]+", host) else None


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
    names = _output_of("git", "remote", cwd=existing).split()
    if not names:
        return None
    chosen = "origin" if "origin" in names else names[0]
    # The second expands a shorthand of `insteadOf`, which might also put a mirror in its place.
    questions = ("config", "--get", f"remote.{chosen}.url"), ("remote", "get-url", "--", chosen)
    addresses = (public_address(_output_of("git", *words, cwd=existing)) for words in questions)
    return next(filter(None, addresses), None)


def launch_link(address: str, ref: str, notebook: str) -> str:
    host, _, path = address.partition("://")[2].partition("/")
    path = path.removesuffix(".git")
    spec = {"github.com": f"gh/{path}", "gitlab.com": f"gl/{quote(path, safe='')}"}.get(
        host, f"git/{quote(address, safe='')}"
    )
    # Binder decodes the query once, and what is left has to be a URL's path.
    page = quote(f"lab/tree/{quote(notebook)}", safe="")
    return f"https://mybinder.org/v2/{spec}/{quote(ref, safe='')}?urlpath={page}"


def _output_of(program: str, *words: str, cwd: Path | None = None) -> str:
    if shutil.which(program) is None:
        return ""
    done = subprocess.run([program, *words], cwd=cwd, capture_output=True, check=False)
    return done.stdout.decode(errors="replace").strip()
