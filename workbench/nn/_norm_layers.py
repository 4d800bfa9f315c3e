"""The modules that normalise."""

from collections.abc import Callable
from typing import ClassVar

from workbench._base.errors import blaming
from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor, float32
from workbench._tensor.array.axes import integers
from workbench._tensor.namespace import asarray, ones, zeros
from workbench._tensor.variable import Variable
from workbench.nn import _initial
from workbench.nn._arguments import count, fraction, not_negative, widened
from workbench.nn._module import Module
from workbench.nn._norms import as_rows, batch_norm, layer_norm, rms_norm


class _FeatureNorm(Module):
    def __init__(self, normalized_shape: ShapeLike, affine: bool, dtype: DTypeLike) -> None:
        with blaming(type(self).__name__):
            shape = tuple(count("normalized_shape", size) for size in integers(normalized_shape))
            if not shape:
                raise ValueError("normalized_shape needs an axis")
            self.normalized_shape = shape
            self.weight = _initial.constant(shape, 1, dtype) if affine else None

    def _normalized(self, norm: Callable[..., Tensor], x: TensorLike, *more: object) -> Tensor:
        if self.weight is not None:
            return norm(x, self.weight, *more)
        # With no weight to say how many axes to take, the function takes one.
        with blaming(type(self).__name__):
            x = asarray(x)
            return norm(as_rows(x, self.normalized_shape), None, *more).reshape(x.shape)


class LayerNorm(_FeatureNorm):
    """`layer_norm` over the last axes, with a `weight` and a `bias` of their shape."""

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        super().__init__(normalized_shape, elementwise_affine, dtype)
        self.eps = eps
        shifts = elementwise_affine and bias
        self.bias = _initial.constant(self.normalized_shape, 0, dtype) if shifts else None

    def forward(self, x: TensorLike) -> Tensor:
        return self._normalized(layer_norm, x, self.bias, self.eps)


class RMSNorm(_FeatureNorm):
    """`rms_norm` over the last axes, with a `weight` of their shape."""

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float | None = None,
        elementwise_affine: bool = True,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        super().__init__(normalized_shape, elementwise_affine, dtype)
        self.eps = eps

    def forward(self, x: TensorLike) -> Tensor:
        return self._normalized(rms_norm, x, self.eps)


class _BatchNorm(Module):
    _ranks: ClassVar[tuple[int, ...]]
    running_mean: Variable | None = None
    running_var: Variable | None = None
    num_batches_tracked: Variable | None = None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        with blaming(type(self).__name__):
            self.num_features = count("num_features", num_features)
            self.eps = not_negative("eps", eps)
            self.momentum = None if momentum is None else fraction("momentum", momentum)
            self.track_running_stats = track_running_stats
            self.weight = _initial.constant((num_features,), 1, dtype) if affine else None
            self.bias = _initial.constant((num_features,), 0, dtype) if affine else None
            if track_running_stats:
                self.register_buffer("running_mean", zeros(num_features, _initial.floating(dtype)))
                self.register_buffer("running_var", ones(num_features, dtype))
                self.register_buffer("num_batches_tracked", 0)

    def forward(self, x: TensorLike) -> Tensor:
        x = asarray(x)
        if x.ndim not in self._ranks or x.shape[1] != self.num_features:
            raise ValueError(
                f"{type(self).__name__}: the input needs {' or '.join(map(str, self._ranks))} "
                f"axes with {self.num_features} channels along axis 1, not the shape {x.shape}"
            )
        mean, variance, batches = self.running_mean, self.running_var, self.num_batches_tracked
        if self.training and not self.track_running_stats:
            mean = variance = None
        if mean is None or batches is None:
            return batch_norm(x, None, None, self.weight, self.bias, True, eps=self.eps)
        rate = self.momentum
        momentum = 1 / (batches + 1).astype(widened(mean).dtype) if rate is None else rate
        y = batch_norm(x, mean, variance, self.weight, self.bias, self.training, momentum, self.eps)
        if self.training:
            batches += 1
        return y


class BatchNorm1d(_BatchNorm):
    """`batch_norm` of (batch, channels) or (batch, channels, length), as in `BatchNorm2d`."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """`batch_norm` of (batch, channels, height, width), with a `weight` and a `bias`.

    Training updates the buffers `running_mean`, `running_var` and `num_batches_tracked`, which
    `eval` mode uses. With `momentum=None` all batches weigh the same.
    """

    _ranks = (4,)
