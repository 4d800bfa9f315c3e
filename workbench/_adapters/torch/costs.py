"""The FLOPs and the memory of PyTorch's ops."""

from math import prod

from workbench._recording.dialect.costs import Call, Costs, FlopFormula, convolution, product


def _summed_products(call: Call) -> int:
    _, left, right = call.inputs[:3]
    return 2 * prod(left) * right[-1]


def _convolution(call: Call) -> int:
    x, filters = call.inputs[:2]
    return convolution(x if call.attrs.get("transposed") else call.outputs[0], filters)


def _transposed_convolution(call: Call) -> int:
    return convolution(*call.inputs[:2])


def _convolution_backward(call: Call) -> int:
    gradient, x, filters = call.inputs[:3]
    count: int = sum(call.attrs["output_mask"][:2])  # The third is for the bias.
    return count * convolution(x if call.attrs.get("transposed") else gradient, filters)


def _attention(call: Call) -> int:
    query, key, value = call.inputs[:3]
    return 2 * prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _attention_backward(call: Call) -> int:
    """Two gradients for each of the two products, and the scores are computed again."""
    query, key, value = call.inputs[1:4]
    return 2 * prod(query[:-1]) * key[-2] * (3 * query[-1] + 2 * value[-1])


def _recurrent_layer(call: Call) -> int:
    x, from_input, from_state = call.inputs[:3]
    return 2 * prod(x[:-1]) * (prod(from_input) + prod(from_state))


_KERNELS = """flash_attention flash_attention_for_cpu efficient_attention cudnn_attention
    fused_attention_overrideable"""
_FUSED_ATTENTION = [f"_scaled_dot_product_{kernel}" for kernel in _KERNELS.split()]

# Under inference_mode, composite ops such as linear and conv2d arrive whole.
_FORMULAS: dict[str, FlopFormula] = {
    "mm bmm mv dot vdot matmul linear _int_mm _scaled_mm": product(),
    "addmm addmm_ _addmm_activation baddbmm baddbmm_ addmv addmv_": product(1),
    "addbmm addbmm_": _summed_products,
    "convolution _convolution conv1d conv2d conv3d": _convolution,
    "conv_transpose1d conv_transpose2d conv_transpose3d": _transposed_convolution,
    "convolution_backward": _convolution_backward,
    " ".join(["scaled_dot_product_attention", *_FUSED_ATTENTION]): _attention,
    " ".join(f"{name}_backward" for name in _FUSED_ATTENTION): _attention_backward,
    "mkldnn_rnn_layer": _recurrent_layer,
    "mkldnn_rnn_layer_backward": lambda call: 2 * _recurrent_layer(call),
}

_VIEWS = """view _unsafe_view view_as reshape reshape_as _reshape_alias alias detach lift_fresh t
    transpose permute movedim swapaxes numpy_T mT expand expand_as broadcast_to squeeze unsqueeze
    flatten unflatten select slice narrow diagonal unfold as_strided split split_with_sizes
    unsafe_split unsafe_split_with_sizes chunk unsafe_chunk tensor_split unbind view_as_real
    view_as_complex real imag _conj _neg_view"""
_SHARING = {
    *(f"aten.{name}" for name in _VIEWS.split()),
    *("torch.overwrite", "torch.Function", "torch.data"),
}


def _shares_memory(op: str) -> bool:
    is_in_place = op.endswith("_") and not op.endswith("__")
    return is_in_place or op in _SHARING


COSTS = Costs(
    {f"aten.{name}": formula for names, formula in _FORMULAS.items() for name in names.split()},
    _shares_memory,
)
