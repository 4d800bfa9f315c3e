"""The modules of a transformer."""

import functools
import operator
from collections.abc import Callable
from typing import Literal

from workbench._base.errors import blaming
from workbench._base.typing import DTypeLike, TensorLike
from workbench._core import Tensor, float32, ops
from workbench._tensor.device_scope import beside
from workbench._tensor.namespace import asarray, split
from workbench._tensor.scopes import scope
from workbench.nn import _initial
from workbench.nn._activations import gelu
from workbench.nn._arguments import count, fraction, narrowed, shaped
from workbench.nn._attention import as_offsets, attention_weights
from workbench.nn._dense import linear
from workbench.nn._layers import Linear
from workbench.nn._module import Module
from workbench.nn._norm_layers import LayerNorm
from workbench.nn._plain_layers import Dropout

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": ops["relu"], "gelu": gelu}


class MultiheadAttention(Module):
    """Attention in several heads, between the projections `in_proj_weight` and `out_proj`.

    Inputs have the shape (length, batch, embed_dim), or (batch, length, embed_dim) with
    `batch_first`, or (length, embed_dim).
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
        dtype: DTypeLike = float32,
    ) -> None:
        with blaming("MultiheadAttention"):
            self.embed_dim = count("embed_dim", embed_dim)
            self.num_heads = count("num_heads", num_heads)
            if embed_dim % num_heads:
                raise ValueError(f"{num_heads} heads must divide the embed_dim of {embed_dim}")
            self.dropout, self.batch_first = fraction("dropout", dropout), batch_first
            self.in_proj_weight = _initial.glorot(3 * embed_dim, embed_dim, dtype)
            self.in_proj_bias = _initial.constant((3 * embed_dim,), 0, dtype) if bias else None
            self.out_proj = Linear(embed_dim, embed_dim, bias, dtype=dtype)
            if bias:
                self.out_proj.bias = _initial.constant((embed_dim,), 0, dtype)

    def forward(
        self,
        query: TensorLike,
        key: TensorLike,
        value: TensorLike,
        key_padding_mask: TensorLike | None = None,
        need_weights: bool = True,
        attn_mask: TensorLike | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, and the attention weights (batch, L, S) if they are needed.

        `key_padding_mask` is (batch, S), and `attn_mask` is (L, S) or (batch * heads, L, S). A bool
        mask is true where a query may *not* look, and a float one is added to the scores.
        `is_causal` needs no mask. Without averaging, the weights are (batch, heads, L, S).
        """
        with blaming("MultiheadAttention"), beside(query):
            q, k, v = self._heads(asarray(query), asarray(key), asarray(value))
            mask = self._offsets(q, k, attn_mask, key_padding_mask)
            weights = attention_weights(q, k, mask, self.dropout * self.training, is_causal)
            shown = None
            if need_weights:
                shown = narrowed(weights.mean(-3) if average_attn_weights else weights, q)
            mixed = narrowed(weights @ v, q).permute_dims(self._heads_last(q.ndim))
            return self.out_proj(mixed.flatten(-2)), shown

    def _heads_last(self, rank: int) -> tuple[int, ...]:
        """From (batch, heads, length, features) to the order of the inputs."""
        if rank == 3:
            return 1, 0, 2
        return (0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3)

    def _heads(self, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
        """The three projected, each to (batch, heads, length, features)."""
        self._check_shapes(query, key, value)
        weight, bias = self.in_proj_weight, self.in_proj_bias
        heads = self.num_heads, self.embed_dim // self.num_heads
        if query is key is value:  # One product serves for all three.
            parts = linear(query, weight, bias).reshape((*query.shape[:-1], 3, *heads)).unstack(-3)
        else:
            biases = (None,) * 3 if bias is None else split(bias, 3)
            parts = tuple(
                linear(x, w, b).reshape((*x.shape[:-1], *heads))
                for x, w, b in zip((query, key, value), split(weight, 3), biases, strict=True)
            )
        order = self._heads_last(query.ndim + 1)
        inverse = [order.index(axis) for axis in range(len(order))]
        named = []
        for name, part in zip(("query", "key", "value"), parts, strict=True):
            with scope(name):
                named.append(part.permute_dims(inverse))
        return named

    def _check_shapes(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        batch = 0 if self.batch_first else 1
        ranked = query.ndim in (2, 3) and key.ndim == query.ndim and key.shape == value.shape
        if not (
            ranked
            and query.shape[-1] == key.shape[-1] == self.embed_dim
            and (query.ndim == 2 or query.shape[batch] == key.shape[batch])
        ):
            layout = "batch, length" if self.batch_first else "length, batch"
            raise ValueError(
                f"query, key and value must have the shape ({layout}, {self.embed_dim}), with one "
                f"length for the last two, not {query.shape}, {key.shape} and {value.shape}"
            )

    def _offsets(
        self, q: Tensor, k: Tensor, pairs: TensorLike | None, padding: TensorLike | None
    ) -> Tensor | None:
        """What the two masks add to the scores."""
        masks, grid = [], (q.shape[-2], k.shape[-2])
        if pairs is not None:
            pairs = asarray(pairs)
            if pairs.ndim == 3:
                stacked = (self.num_heads * (len(q) if q.ndim == 4 else 1), *grid)
                masks.append(shaped("attn_mask", pairs, stacked).reshape((*q.shape[:-2], *grid)))
            else:
                masks.append(shaped("attn_mask", pairs, grid))
        if padding is not None:
            padding = shaped("key_padding_mask", padding, (*q.shape[:-3], grid[1]))
            masks.append(padding[..., None, None, :])
        dtype = q.dtype if q.dtype.itemsize > 2 else float32
        offsets = [as_offsets(~mask if mask.dtype._kind == "b" else mask, dtype) for mask in masks]
        return functools.reduce(operator.add, offsets) if offsets else None


class TransformerEncoderLayer(Module):
    """Self-attention and then a two-layer network, each added to its input and normalised.

    With `norm_first` each normalises its input instead of the sum.
    """

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Literal["relu", "gelu"] | Callable[[Tensor], Tensor] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        *,
        dtype: DTypeLike = float32,
    ) -> None:
        with blaming("TransformerEncoderLayer"):
            if not callable(activation) and activation not in _ACTIVATIONS:
                raise ValueError(f"activation is 'relu', 'gelu' or a function, not {activation!r}")
            self.self_attn = MultiheadAttention(
                d_model, nhead, dropout, bias, batch_first=batch_first, dtype=dtype
            )
            self.linear1 = Linear(d_model, dim_feedforward, bias, dtype=dtype)
            self.linear2 = Linear(dim_feedforward, d_model, bias, dtype=dtype)
            self.norm1 = LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype)
            self.norm2 = LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype)
            self.dropout = Dropout(dropout)
            self.activation, self.norm_first = activation, norm_first

    def forward(
        self,
        src: TensorLike,
        src_mask: TensorLike | None = None,
        src_key_padding_mask: TensorLike | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """The layer's output. The masks have the same meanings as in `MultiheadAttention`."""

        def attend(x: Tensor) -> Tensor:
            masks = {"attn_mask": src_mask, "key_padding_mask": src_key_padding_mask}
            y: Tensor = self.self_attn(x, x, x, need_weights=False, is_causal=is_causal, **masks)[0]
            return y

        x = asarray(src)
        for block, norm in ((attend, self.norm1), (self._feed_forward, self.norm2)):
            if self.norm_first:
                x = x + self.dropout(block(norm(x)))
            else:
                x = norm(x + self.dropout(block(x)))
        return x

    def _feed_forward(self, x: Tensor) -> Tensor:
        activate = self.activation if callable(self.activation) else _ACTIVATIONS[self.activation]
        y: Tensor = self.linear2(self.dropout(activate(self.linear1(x))))
        return y
