"""The attention weights that PyTorch's fused kernels use and never store."""

import math
from collections.abc import Callable, Sequence

from workbench._adapters.torch.ops import OPS
from workbench._core import Tensor, ops
from workbench._recording.dialect.ops import Meaning
from workbench._recording.rows import Node
from workbench.nn import layer_norm, linear
from workbench.nn._attention import attention_weights

Weights = Callable[[Sequence[Tensor]], Tensor]
"""Of a node's operands."""


def weights_of(node: Node, shapes: Sequence[tuple[int, ...]]) -> Weights | None:
    op = node.op.removeprefix("aten.")
    # On a GPU this kernel aligns a causal mask with the last key, and not the first.
    is_from_the_end = op == "_scaled_dot_product_flash_attention" and node.attrs.get("is_causal")
    if is_from_the_end and shapes[0][-2] != shapes[1][-2]:
        return None
    if op in OPS and OPS[op].meaning is Meaning.ATTENTION:
        return lambda operands: _scaled_dot_product(node, *operands)
    if op == "_native_multi_head_attention":
        return lambda operands: _multi_head(node, *operands)
    if op == "_transformer_encoder_layer_fwd":
        return lambda operands: _encoder_layer(node, *operands)
    return None


def _scaled_dot_product(node: Node, query: Tensor, key: Tensor, *others: Tensor) -> Tensor:
    # An operand that was None is among the attributes.
    mask = others[1] if len(others) > 1 and "attn_mask" not in node.attrs else None
    if key.ndim > 2 and query.ndim > 2 and 1 < key.shape[-3] < query.shape[-3]:
        key = key.repeat(query.shape[-3] // key.shape[-3], axis=-3)  # Heads share their keys.
    is_causal = bool(node.attrs.get("is_causal"))
    return attention_weights(query, key, mask, 0, is_causal, node.attrs.get("scale"))


def _multi_head(node: Node, query: Tensor, key: Tensor, *others: Tensor) -> Tensor:
    _, weight, bias, _, _, *mask = others
    return _projected(node, node.attrs["num_head"], query, key, weight, bias, *mask)


def _encoder_layer(node: Node, x: Tensor, weight: Tensor, bias: Tensor, *others: Tensor) -> Tensor:
    if node.attrs["norm_first"]:
        x = layer_norm(x, others[2], others[3], node.attrs["eps"])
    return _projected(node, node.attrs["num_heads"], x, x, weight, bias, *others[10:])


def _projected(
    node: Node,
    heads: int,
    query: Tensor,
    key: Tensor,
    weight: Tensor,
    bias: Tensor,
    mask: Tensor | None = None,
) -> Tensor:
    def by_head(x: Tensor, third: int) -> Tensor:
        rows = slice(third * x.shape[-1], (third + 1) * x.shape[-1])
        return linear(x, weight[rows], bias[rows]).reshape(*x.shape[:2], heads, -1).transpose(1, 2)

    if mask is not None:
        hides_keys = node.attrs.get("mask_type") == 1 and mask.ndim == 2
        # These kernels hide wherever the mask is not 0, and add nothing to the scores.
        mask = ops["where"]((mask[:, None, None] if hides_keys else mask) != 0, -math.inf, 0.0)
    return attention_weights(by_head(query, 0), by_head(key, 1), mask, 0, False)
