"""What a tensor view is of: one of our values, or another library's array, read where it lies."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np
from PIL import Image

from workbench import _core
from workbench._adapters.native.memory import footprint
from workbench._analysis.notebook import variable_for
from workbench._analysis.tensor.checksums import Checksums
from workbench._analysis.tensor.in_place import is_read_in_place, sample
from workbench._analysis.tensor.photographs import pixels_of
from workbench._analysis.tensor.tiles import Span
from workbench._base.errors import blaming
from workbench._core import Tensor
from workbench._tensor.namespace import asarray, from_dlpack
from workbench._tensor.variable import Variable
from workbench._views.base import retention
from workbench._views.base.protocol import UnavailableError, shorten
from workbench._views.base.retention import Hold
from workbench._views.tensor.schema import Move, Storage

Reader = Callable[[Sequence[Span] | None], Tensor]
"""Gives the whole tensor, if a region of it (None for all) is still as it was shown."""

Reference = Callable[[], Reader | None]
"""Gives None once the subject is gone."""

LIBRARIES = {"numpy": "NumPy", "torch": "PyTorch", "jax": "JAX", "jaxlib": "JAX"}
SAMPLED_ELEMENTS = 1024
CHANGED = "The array has changed since it was shown; show it again."


class Handle(TypedDict, total=False):
    """The fields of a snapshot that describe the user's object, and not its elements."""

    library: str
    device: str
    storage: Storage
    move: Move


def is_array(obj: object) -> bool:
    return isinstance(obj, Tensor | np.generic | Image.Image) or hasattr(obj, "__dlpack__")


def storage(tensor: Tensor) -> Storage:
    """Ask before making another handle to the tensor, which would count as sharing."""
    found = _core.storage_of(tensor)
    shared = found["values"] - retention.holds_on(found["address"]) > 1 or found["holders"] > 1
    return {
        "strides": found["strides"],
        "nbytes": found["nbytes"],
        "sharing": "library" if found["exposed"] else "tensors" if shared else None,
    }


def _present_value(tensor: Tensor) -> tuple[_core.WeakValue, Tensor]:
    """A weak and a strong hold on one and the same value, though another thread may be writing."""
    _core.peek(tensor)  # It takes a variable back to its last good value.
    while (value := (original := _core.WeakValue(tensor)).get()) is None:
        pass
    return original, value


class _Own:
    def __init__(self, tensor: Tensor) -> None:
        self.handle: Handle = {} if _core.is_pending(tensor) else {"storage": storage(tensor)}
        original, self.value = _present_value(tensor)
        self.name = tensor.name if isinstance(tensor, Variable) else None
        self.variable = variable_for(tensor)
        self._original = original
        self._alias = self.value

    def reference(self) -> Reference:
        # The output gets a handle of its own, so that holding it is told apart from sharing.
        self._alias = _core.peek(self.value)
        # An output is live while anything holds the tensor, a view of it or that handle.
        holders = (self._original, _core.WeakValue(self.value), _core.WeakValue(self._alias))
        storage = self.handle.get("storage")
        if not storage or storage["sharing"] != "library" or is_read_in_place(self.value):
            return partial(_first_alive, holders)
        checksums = Checksums(self.value.numpy())

        def read(unchecked: Reader, region: Sequence[Span] | None) -> Tensor:
            if not checksums.match((value := unchecked(region)).numpy(), region):
                raise UnavailableError(CHANGED)
            return value

        return lambda: (found := _first_alive(holders)) and partial(read, found)

    def hold(self) -> Hold:
        """What keeps the latest reference alive."""
        found = footprint(self._alias)
        is_pending = _core.is_pending(self._alias)  # Its memory is yet to come.
        sizes = dict.fromkeys(found.storages, found.nbytes) if is_pending else found.storages
        return Hold(self._alias, sizes, found.device.startswith("cpu"))


class _Foreign:
    def __init__(self, array: Any) -> None:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("show: a masked array would lose its mask; show x.filled(np.nan)")
        self._array = array
        self._alias = array
        self.name: str | None = None
        self.variable = variable_for(array)
        try:
            self.value, self._borrowed = _borrow(array), True
        except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
            self.value, self._borrowed = _copy(array), False
        device = shorten(str(getattr(array, "device", "cpu")), 40)
        self.handle: Handle = {"library": _origin(array), "device": device}
        if self._borrowed:
            self.handle["storage"] = storage(self.value)

    def reference(self) -> Reference:
        # Checksums of a GPU's memory would fetch all of it.
        checksums = None if is_read_in_place(self.value) else Checksums(self.value.numpy())
        fingerprint = _fingerprint(self._array, self.value)
        # Holding a PyTorch tensor itself would hold its gradient and its autograd graph too.
        self._alias = self._array.detach() if _library(self._array) == "PyTorch" else self._array
        owners = weakref.ref(self._alias), weakref.ref(self._array)
        convert = _borrow if self._borrowed else _copy

        def read(array: Any, region: Sequence[Span] | None) -> Tensor:
            value = convert(array)
            if _fingerprint(array, value) != fingerprint or (
                checksums and not checksums.match(value.numpy(), region)
            ):
                raise UnavailableError(CHANGED)
            return value

        def checked() -> Reader | None:
            array = next((found for weak in owners if (found := weak()) is not None), None)
            return None if array is None else partial(read, array)

        # A copy goes with the view, and is then made anew for each request.
        copies = () if self._borrowed else (_core.WeakValue(self.value),)
        return lambda: _first_alive(copies) or checked()

    def hold(self) -> Hold:
        """What keeps the latest reference alive. A slice keeps all that it was cut from."""
        array = whole = self._alias
        is_on_host = "cpu" in self.handle["device"].lower()
        if _library(array) == "PyTorch":
            from workbench._adapters.torch import memory

            return Hold(array, memory.footprint(array).storages, is_on_host)
        nbytes = self.value.nbytes
        while (base := getattr(whole, "base", None)) is not None:
            whole, nbytes = base, max(nbytes, getattr(base, "nbytes", 0))
        return Hold(array, {id(whole): nbytes}, is_on_host)


Subject = _Own | _Foreign
"""Its `variable` is what the notebook calls it. Its `reference` is to the elements as they are."""


def subject_of(obj: object) -> Subject:
    if isinstance(obj, Tensor):
        return _Own(obj)
    with blaming("show"):
        return _core.unobserved(lambda: _Foreign(obj))


def _first_alive(holders: tuple[_core.WeakValue, ...]) -> Reader | None:
    value = next((found for weak in holders if (found := weak.get()) is not None), None)
    return None if value is None else lambda _region: value


def _fingerprint(array: Any, value: Tensor) -> object:
    """Tells most changes apart, anywhere in the array, without reading all of it."""
    positions = np.random.default_rng(0).integers(value.size, size=SAMPLED_ELEMENTS)
    counted = _library(array) == "PyTorch" and not array.is_inference()
    writes = array._version if counted else None
    return value.shape, value.dtype, writes, hash(sample(value, positions).tobytes())


def _borrow(array: Any) -> Tensor:
    return from_dlpack(array.detach() if _library(array) == "PyTorch" else array, copy=False)


def _copy(array: Any) -> Tensor:
    """For memory that we cannot share: on a GPU without CUDA, unaligned, or byte-swapped."""
    if _library(array) == "PyTorch":
        from workbench._adapters.torch.tensors import as_dense

        return from_dlpack(as_dense(array).cpu())
    return asarray(pixels_of(array) if isinstance(array, Image.Image) else np.asarray(array))


def _origin(array: Any) -> str:
    """Its library, and what it is there if we show it as something else."""
    if (library := _library(array)) != "PyTorch":
        return library
    from workbench._adapters.torch.tensors import before_dense

    return f"{library} ({was})" if (was := before_dense(array)) else library


def _library(array: object) -> str:
    packages = [kind.__module__.partition(".")[0] for kind in type(array).__mro__]
    return next((LIBRARIES[p] for p in packages if p in LIBRARIES), shorten(packages[0], 40))
