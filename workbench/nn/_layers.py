"""The modules that apply a learned linear map."""

from collections.abc import Callable
from typing import ClassVar

from workbench import random
from workbench._base.errors import blaming
from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor, float32
from workbench._tensor.variable import Variable
from workbench.nn import _initial
from workbench.nn._arguments import count, per_axis
from workbench.nn._convolution import Padding, conv1d, conv2d, padding_totals
from workbench.nn._dense import embedding, linear, padding_row
from workbench.nn._module import Module


class Linear(Module):
    """`linear`, with a `weight` of shape (out_features, in_features) and a `bias`."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, dtype: DTypeLike = float32
    ) -> None:
        with blaming("Linear"):
            self.in_features = count("in_features", in_features)
            self.out_features = count("out_features", out_features)
            shape = (out_features, in_features)
            self.weight, self.bias = _initial.weight_and_bias(shape, bias, dtype)

    def forward(self, x: TensorLike) -> Tensor:
        return linear(x, self.weight, self.bias)


class Embedding(Module):
    """`embedding`, with a `weight` of shape (num_embeddings, embedding_dim).

    Row `padding_idx` starts as zeros and gets no gradient.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        with blaming("Embedding"):
            self.num_embeddings = count("num_embeddings", num_embeddings)
            self.embedding_dim = count("embedding_dim", embedding_dim)
            self.padding_idx = padding_idx
            rows = random.normal((num_embeddings, embedding_dim), dtype=_initial.floating(dtype))
            if padding_idx is not None:
                rows[padding_row(padding_idx, num_embeddings)] = 0
            self.weight = Variable(rows)

    def forward(self, indices: TensorLike) -> Tensor:
        return embedding(indices, self.weight, self.padding_idx)


class _Convolution(Module):
    _axes: ClassVar[int]
    _convolve: Callable[..., Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: Padding = 0,
        dilation: ShapeLike = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        with blaming(type(self).__name__):
            self.in_channels = count("in_channels", in_channels)
            self.out_channels = count("out_channels", out_channels)
            self.kernel_size = per_axis("kernel_size", kernel_size, self._axes)
            self.stride = per_axis("stride", stride, self._axes)
            self.padding = padding
            self.dilation = per_axis("dilation", dilation, self._axes)
            self.groups = count("groups", groups)
            padding_totals(padding, self.kernel_size, self.stride, self.dilation)  # Checks it.
            if in_channels % groups or out_channels % groups:
                raise ValueError(
                    f"{groups} groups must divide the {in_channels} input and {out_channels} "
                    "output channels"
                )
            shape = (out_channels, in_channels // groups, *self.kernel_size)
            self.weight, self.bias = _initial.weight_and_bias(shape, bias, dtype)

    def forward(self, x: TensorLike) -> Tensor:
        sliding = self.stride, self.padding, self.dilation
        return self._convolve(x, self.weight, *sliding, self.groups, bias=self.bias)


class Conv1d(_Convolution):
    """`conv1d`, with a `weight` of shape (out, in / groups, taps) and a `bias`."""

    _axes = 1
    _convolve = staticmethod(conv1d)


class Conv2d(_Convolution):
    """`conv2d`, with a `weight` of shape (out, in / groups, height, width) and a `bias`."""

    _axes = 2
    _convolve = staticmethod(conv2d)
