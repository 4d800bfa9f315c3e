"""Which format a name asks for, and what a file is when it is not that."""

import re
from typing import IO, Any, Protocol

from workbench._io import npy, npz, safetensors, wb


class Format(Protocol):
    """What a format's module has."""

    SUFFIX: str

    def prepare(self, obj: Any, /) -> Any:
        """What `write` takes. It refuses whatever would not come back exactly."""

    def write(self, file: IO[bytes], contents: Any, /) -> None: ...

    def read(self, file: IO[bytes], /) -> Any:
        """The contents of a local file, or a `ValueError` that says what is wrong with it."""


_FORMATS: tuple[Format, ...] = (npy, npz, safetensors, wb)

_CONVERT = "which is never loaded, since it can run code; save its tensors as .safetensors"

# How files begin, and what to say of one that is not what its name says. The first match counts.
_SIGNATURES = (
    (rb"\Z", None, "the file is empty"),
    (rb"\x93NUMPY", npy, "it is a .npy file; rename it"),
    (rb".{4}\0{4}\{", safetensors, "it is a .safetensors file; rename it"),
    (rb"PK\x03\x04.{26}[^/]*/data\.pkl(?!\.npy)", None, f"it is a PyTorch pickle, {_CONVERT}"),
    (
        rb"PK\x03\x04.{26}(elements\.bin|recording\.json)(?!\.npy)",
        wb,
        "it is a .wb file; rename it",
    ),
    (rb"PK(\x03\x04|\x05\x06)", npz, "it is a zip archive; if it is a .npz file, rename it"),
    (rb"\x80[\x02-\x05]", None, f"it is a pickle, {_CONVERT}"),
    (rb"version https://git-lfs", None, "it is a Git LFS pointer; fetch it with `git lfs pull`"),
    (rb"(?i)\s*<(!doctype|html)", None, "it is a web page; download the file itself"),
)


def named_by(name: str) -> Format:
    for form in _FORMATS:
        if name.lower().endswith(form.SUFFIX):
            return form
    *others, last = (form.SUFFIX for form in _FORMATS)
    raise ValueError(f"the name must end in {', '.join(others)} or {last}")


def read(form: Format, file: IO[bytes]) -> Any:
    try:
        return form.read(file)
    except ValueError:
        file.seek(0)
        start = file.read(512)
        for signature, owner, verdict in _SIGNATURES:
            if re.match(signature, start, re.DOTALL):
                if owner is form:
                    break
                raise ValueError(verdict) from None
        raise
