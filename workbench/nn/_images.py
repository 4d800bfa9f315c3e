"""The native window ops take batches of planes. Lines and single items are reshaped to suit."""

from workbench._core import Tensor

_LAYOUTS = {1: "channels, length", 2: "channels, height, width"}


def check_layout(x: Tensor, axes: int) -> None:
    if x.ndim - axes not in (1, 2):
        layout = _LAYOUTS[axes]
        raise ValueError(
            f"the input must have the shape (batch, {layout}) or ({layout}), not {x.shape}"
        )


def as_planes(x: Tensor, axes: int) -> Tensor:
    """`x`, whose last `axes` are spatial, with the shape (batch, channels, height, width)."""
    check_layout(x, axes)
    if x.ndim == 4:
        return x
    return x.reshape((*as_pair(x.shape[:-axes]), *as_pair(x.shape[-axes:])))


def from_planes(y: Tensor, like: Tensor, axes: int) -> Tensor:
    """Undoes `as_planes(like, axes)`."""
    if like.ndim == 4:
        return y
    return y.reshape((*like.shape[: -axes - 1], y.shape[1], *y.shape[-axes:]))


def as_pair(sizes: tuple[int, ...], missing: int = 1) -> tuple[int, ...]:
    return (missing, *sizes)[-2:]
