"""Attention, as a function."""

import math

from workbench._base.typing import TensorLike
from workbench._core import DType, Tensor, ops
from workbench._tensor.namespace import arange, asarray
from workbench._tensor.scopes import composed, scope
from workbench.nn._arguments import floats, fraction, narrowed, widened
from workbench.nn._dense import dropout


@composed
def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    attn_mask: TensorLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """For each query (..., L, E), a mean of the values (..., S, V), weighted by the softmax of its
    products with the keys (..., S, E).

    The mask broadcasts to (..., L, S). A bool one is true where a query may look, and a float one
    is added to the scores. `is_causal` also hides the keys after a query's own position. A query
    that may look nowhere gives zeros. `scale` is 1 / √E by default.
    """
    query, key, value = floats(query), floats(key), floats(value)
    ranked = min(query.ndim, key.ndim, value.ndim) >= 2
    if not ranked or query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ValueError(
            "query, key and value must have the shapes (..., L, E), (..., S, E) and (..., S, V), "
            f"not {query.shape}, {key.shape} and {value.shape}"
        )
    weights = attention_weights(query, key, attn_mask, dropout_p, is_causal, scale)
    return narrowed(weights @ value, query)


def attention_weights(
    query: Tensor,
    key: Tensor,
    mask: TensorLike | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None = None,
) -> Tensor:
    """How much each query takes from each key, in 32 bits or more."""
    if scale is None:
        scale = 1 / math.sqrt(max(query.shape[-1], 1))
    with scope("scores"):
        scores = (widened(query) * scale) @ key.mT
    with scope("attention_weights"):
        if mask is not None:
            weights = _masked_softmax(scores, asarray(mask), is_causal)
        else:
            weights = (scores + _causal_offsets(scores) if is_causal else scores).softmax()
    return dropout(weights, dropout_p) if fraction("dropout_p", dropout_p) else weights


def as_offsets(mask: Tensor, dtype: DType) -> Tensor:
    """What a mask adds to the scores."""
    if mask.dtype._kind == "b":
        return ops["where"](mask, asarray(0, dtype), -math.inf)
    if mask.dtype._kind != "f":
        raise TypeError(f"a mask must be bool or floating-point, not {mask.dtype}")
    return mask.astype(dtype, copy=False)


def _causal_offsets(scores: Tensor) -> Tensor:
    queries, keys = scores.shape[-2:]
    return as_offsets(arange(keys) <= arange(queries)[:, None], scores.dtype)


def _masked_softmax(scores: Tensor, mask: Tensor, is_causal: bool) -> Tensor:
    sizes = zip(reversed(mask.shape), reversed(scores.shape), strict=False)
    if mask.ndim > scores.ndim or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"the mask {mask.shape} does not broadcast to the scores {scores.shape}")
    offsets = as_offsets(mask if mask.ndim else mask[None], scores.dtype)
    if is_causal:
        offsets = offsets + _causal_offsets(scores)
    # The softmax of nothing but -inf is NaN, which would spread to every key's gradient.
    blind = (offsets == -math.inf).all(-1, keepdims=True)
    return ops["where"](blind, 0, (scores + ops["where"](blind, 0, offsets)).softmax())
