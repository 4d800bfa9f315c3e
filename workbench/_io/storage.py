"""Where a file is: on this machine, or behind an fsspec URL."""

import errno
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

# Only a URL goes to fsspec, which would read "::" in a local name as a chain of file systems.
_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]*://")


class LocalFile:
    def __init__(self, path: str) -> None:
        # Path.expanduser would refuse a name such as "~old.npy".
        self.name = os.path.expanduser(path)  # noqa: PTH111

    def open(self) -> IO[bytes]:
        path = Path(self.name)
        _require_regular(path.stat())
        return path.open("rb")

    @contextmanager
    def replace(self) -> Iterator[IO[bytes]]:
        """A new file, which takes this one's place if the block ends well."""
        target = Path(os.path.realpath(self.name))
        old = _replaceable(target)
        temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
        mode = 0o666 if old is None else 0o600  # The old file may be private.
        try:
            with open(temporary, "xb", opener=lambda at, flags: os.open(at, flags, mode)) as file:
                yield file
                file.flush()
                if old is not None:
                    _inherit(file.fileno(), old)
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


class RemoteFile:
    def __init__(self, system: Any, path: str) -> None:
        self._system, self._path = system, path
        # A web address keeps its scheme, and may have a query after the suffix.
        self.name = urlsplit(path).path if _URL.match(path) else path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A local copy, since readers seek and safetensors maps its file."""
        with self._system.open(self._path, "rb") as source, tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            yield copy

    @contextmanager
    def replace(self) -> Iterator[IO[bytes]]:
        with self._system.transaction, self._system.open(self._path, "wb") as file:
            yield file


def locate(path: str) -> LocalFile | RemoteFile:
    if not _URL.match(path):
        return LocalFile(path)
    import fsspec  # type: ignore[import-untyped]

    system, inner = fsspec.url_to_fs(path)
    is_local = isinstance(system, fsspec.get_filesystem_class("file"))
    return LocalFile(inner) if is_local else RemoteFile(system, inner)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a local file. A failure part-way leaves any old one whole."""
    try:
        with LocalFile(os.fspath(path)).replace() as file:
            file.write(content)
    except OSError as error:  # It would name the temporary file.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replaceable(target: Path) -> os.stat_result | None:
    """The old file's status, if any. A rename would replace even what `open` refuses to write."""
    try:
        old = target.stat()
    except FileNotFoundError:
        return None
    _require_regular(old)
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return old


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")


def _inherit(descriptor: int, old: os.stat_result) -> None:
    with suppress(OSError):  # Only members may set a group, and only root an owner.
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
