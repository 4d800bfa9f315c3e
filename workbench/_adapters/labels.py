"""What a graph calls an op: the name that its user would write, and not that of a kernel."""

from workbench._adapters.dialects import describe, dialect_of
from workbench._adapters.torch.dialect import TorchDialect
from workbench._adapters.torch.ops import spoken

# Our own ops that are in no public namespace, and whose names would mean nothing to a user.
_INTERNAL = {
    "standardize_rescaled": "layer_norm",
    "standardize": "normalize",
    "convolve": "convolution",
    "convolve_to_input": "conv_transpose",
    "convolve_to_weight": "convolution_backward",
    "pool_max": "max_pool",
    "pool_spread": "max_pool_backward",
    "pool_pick": "max_pool_gather",
    "tanh_slope": "tanh_backward",
    "sigmoid_slope": "sigmoid_backward",
    "gelu_slope": "gelu_backward",
    "silu_slope": "silu_backward",
    "running_sum": "cumsum",
    "running_product": "cumprod",
    "sorting_order": "argsort",
    "insertion_points": "searchsorted",
}


def label_of(op: str) -> str:
    """Such as `layer_norm` for `aten.native_layer_norm`."""
    if not isinstance(dialect_of(op), TorchDialect):
        return _INTERNAL.get(op, op)
    info = describe(op)
    name = info.name.removeprefix("aten.")
    forward, is_backward, _ = name.partition("_backward")
    if is_backward:
        known = (describe(f"aten.{x}{forward}").name for x in ("", "_"))
        return next((x for x in known if "." not in x), spoken(forward)) + "_backward"
    name = "pad" if name == "constant_pad_nd" else spoken(name).removeprefix("unsafe_")
    return f"{name}_" if info.is_in_place else name


def gives_by_products(op: str) -> bool:
    """Whether its results after the first are only there for its derivative's sake."""
    return op.startswith("standardize") or bool(dialect_of(op).extra_results(op))
