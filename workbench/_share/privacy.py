"""Tells the files that are likely to be private, by their names and by what they hold."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from zipfile import ZipFile

from workbench._base.redaction import redact
from workbench._io.npz import DAMAGE
from workbench._io.wb import DOCUMENT

# Credentials are in small files, and a data set may take minutes to search.
MAX_BYTES_SEARCHED = 2**20

_NAMES = [
    *("*.env", "*.jks", "*.kdbx", "*.key", "*.keystore", "*.p12", "*.pem", "*.pfx", "*.ppk"),
    *("id_dsa*", "id_ecdsa*", "id_ed25519*", "id_rsa*", "kaggle.json", "kubeconfig"),
    *("*credentials*", "*secret.*", "*secrets.*", "client_secret*", "secret", "secrets"),
    *("*api?key*", "*apikey*", "password.*", "passwords.*", "token", "token.*", "*_token.txt"),
]
_CONTENTS = {
    "a private key": rb"-----BEGIN [A-Z ]*PRIVATE KEY",
    # Those of AWS, GitHub, GitLab, Google, Hugging Face and Slack, and the common "sk-".
    "an access token": (
        rb"\b(AKIA[0-9A-Z]{16}|gh[oprsu]_\w{36}|github_pat_\w{40,}|glpat-[\w-]{20,}|AIza[\w-]{35}"
        rb"|hf_[A-Za-z0-9]{34}|xox[abprs]-[\w-]{20,}|sk-[\w-]{32,})\b"
    ),
    # With a digit, to tell a value from the name of a variable.
    "a password": (
        rb"(?i)(password|secret|(api|access|secret)[_-]?(key|token))\\?[\"']? *[:=] *\\?[\"']?"
        rb"(?=[\w+/-]{0,64}\d)[\w+/-]{8,}(?![\w+/.(\[-])|://[\w.-]+:[^\s/@{$<]+@\w"
    ),
}


def by_name(path: Path) -> str | None:
    """Why a file or a folder passes for private, if it does."""
    if path.name.startswith("."):
        return "it is hidden"
    if any(fnmatchcase(path.name.lower(), pattern) for pattern in _NAMES):
        return "its name suggests credentials"
    return "it is a virtual environment" if (path / "pyvenv.cfg").is_file() else None


def by_content(file: Path) -> str | None:
    start = _start_of(file)
    found = (kind for kind, pattern in _CONTENTS.items() if re.search(pattern, start))
    return next((f"it seems to hold {kind}" for kind in found), None)


def names_the_home(file: Path) -> bool:
    text = _start_of(file).decode(errors="replace")
    return redact(text) != text


def _start_of(file: Path) -> bytes:
    """A notebook is searched whole, since its pictures may come first."""
    if file.suffix == ".wb":
        with suppress(*DAMAGE, KeyError), ZipFile(file) as archive, archive.open(DOCUMENT) as json:
            return json.read(MAX_BYTES_SEARCHED)
    with file.open("rb") as content:
        return content.read(-1 if file.suffix == ".ipynb" else MAX_BYTES_SEARCHED)
