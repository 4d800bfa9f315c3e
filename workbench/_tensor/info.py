"""What the Array API standard lets a program ask of a library."""

import math

from workbench import _core
from workbench._base.typing import DeviceLike
from workbench._core import Device, DType
from workbench._tensor import namespace
from workbench._tensor.device_scope import on

__all__ = ["__array_api_version__", "__array_namespace_info__", "e", "inf", "nan", "newaxis", "pi"]

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = VERSIONS[-1]

e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
newaxis = None


class NamespaceInfo:
    """What `__array_namespace_info__` returns, as the Array API standard defines it."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which of the standard's optional features are supported."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        """The device on which this thread makes new tensors."""
        return _core.current_device()

    def devices(self) -> tuple[Device, ...]:
        """The devices that tensors can live on."""
        return tuple(_core.devices())

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The default dtype of each kind."""
        on(device)
        return {
            "real floating": _core.float32,
            "complex floating": _core.complex64,
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes, which leaves out the two 16-bit floats."""
        on(device)
        return {
            name: dtype
            for name, dtype in vars(namespace).items()
            if isinstance(dtype, DType)
            and not name.endswith("float16")
            and (kind is None or namespace.isdtype(dtype, kind))
        }


def __array_namespace_info__() -> NamespaceInfo:
    """The library's capabilities, devices and dtypes, as the Array API standard asks."""
    return NamespaceInfo()
