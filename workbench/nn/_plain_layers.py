"""The modules that have no variables: functions with their settings, to go in a `Sequential`.

`inplace` is accepted for code written for PyTorch. It changes nothing, since values are immutable.
"""

from collections.abc import Callable
from typing import Literal

from workbench._base.errors import blaming
from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.namespace import asarray, flatten
from workbench.nn import _activations, _pooling
from workbench.nn._arguments import fraction
from workbench.nn._dense import dropout
from workbench.nn._module import Module


class Identity(Module):
    """Returns its input unchanged."""

    def forward(self, x: TensorLike) -> Tensor:
        return asarray(x)


class Flatten(Module):
    """Applies `wb.flatten`, by default to all axes but the batch."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: TensorLike) -> Tensor:
        return flatten(x, self.start_dim, self.end_dim)


class Dropout(Module):
    """Applies `dropout` in training mode, and does nothing in `eval` mode."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        with blaming("Dropout"):
            self.p = fraction("p", p)

    def forward(self, x: TensorLike) -> Tensor:
        return dropout(x, self.p) if self.training and self.p else asarray(x)


class _Activation(Module):
    _function: Callable[[TensorLike], Tensor]

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, x: TensorLike) -> Tensor:
        return self._function(x)


class ReLU(_Activation):
    """A module that applies `relu`."""

    _function = staticmethod(ops["relu"])


class ReLU6(_Activation):
    """A module that applies `relu6`."""

    _function = staticmethod(_activations.relu6)


class Sigmoid(_Activation):
    """A module that applies `sigmoid`."""

    _function = staticmethod(ops["sigmoid"])


class Tanh(_Activation):
    """A module that applies `tanh`."""

    _function = staticmethod(ops["tanh"])


class SiLU(_Activation):
    """A module that applies `silu`."""

    _function = staticmethod(ops["silu"])


class SELU(_Activation):
    """A module that applies `selu`."""

    _function = staticmethod(_activations.selu)


class Mish(_Activation):
    """A module that applies `mish`."""

    _function = staticmethod(_activations.mish)


class Hardsigmoid(_Activation):
    """A module that applies `hardsigmoid`."""

    _function = staticmethod(_activations.hardsigmoid)


class Hardswish(_Activation):
    """A module that applies `hardswish`."""

    _function = staticmethod(_activations.hardswish)


class Softplus(Module):
    """A module that applies `softplus`."""

    def forward(self, x: TensorLike) -> Tensor:
        return ops["softplus"](x)


class GELU(Module):
    """A module that applies `gelu`."""

    def __init__(self, approximate: Literal["none", "tanh"] = "none") -> None:
        self.approximate = approximate

    def forward(self, x: TensorLike) -> Tensor:
        return _activations.gelu(x, self.approximate)


class LeakyReLU(Module):
    """A module that applies `leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: TensorLike) -> Tensor:
        return _activations.leaky_relu(x, self.negative_slope)


class ELU(Module):
    """A module that applies `elu`."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha = alpha

    def forward(self, x: TensorLike) -> Tensor:
        return _activations.elu(x, self.alpha)


class _AlongAxis(Module):
    _function: Callable[[TensorLike, int], Tensor]

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, x: TensorLike) -> Tensor:
        return self._function(x, self.dim)


class Softmax(_AlongAxis):
    """A module that applies `softmax`."""

    _function = staticmethod(ops["softmax"])


class LogSoftmax(_AlongAxis):
    """A module that applies `log_softmax`."""

    _function = staticmethod(ops["log_softmax"])


class _MaxPool(Module):
    _function: Callable[..., Tensor]

    def __init__(
        self,
        kernel_size: ShapeLike,
        stride: ShapeLike | None = None,
        padding: ShapeLike = 0,
        dilation: ShapeLike = 1,
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation

    def forward(self, x: TensorLike) -> Tensor:
        return self._function(x, self.kernel_size, self.stride, self.padding, self.dilation)


class MaxPool1d(_MaxPool):
    """A module that applies `max_pool1d`."""

    _function = staticmethod(_pooling.max_pool1d)


class MaxPool2d(_MaxPool):
    """A module that applies `max_pool2d`."""

    _function = staticmethod(_pooling.max_pool2d)


class _AvgPool(Module):
    _function: Callable[..., Tensor]

    def __init__(
        self,
        kernel_size: ShapeLike,
        stride: ShapeLike | None = None,
        padding: ShapeLike = 0,
        *,
        count_include_pad: bool = True,
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.count_include_pad = padding, count_include_pad

    def forward(self, x: TensorLike) -> Tensor:
        windows = self.kernel_size, self.stride, self.padding
        return self._function(x, *windows, count_include_pad=self.count_include_pad)


class AvgPool1d(_AvgPool):
    """A module that applies `avg_pool1d`."""

    _function = staticmethod(_pooling.avg_pool1d)


class AvgPool2d(_AvgPool):
    """A module that applies `avg_pool2d`."""

    _function = staticmethod(_pooling.avg_pool2d)


class AdaptiveAvgPool2d(Module):
    """A module that applies `adaptive_avg_pool2d`."""

    def __init__(self, output_size: ShapeLike) -> None:
        self.output_size = output_size

    def forward(self, x: TensorLike) -> Tensor:
        return _pooling.adaptive_avg_pool2d(x, self.output_size)
