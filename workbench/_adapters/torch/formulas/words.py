"""What is said of an op beside its formulas."""

import re

_NORMALIZED = "(x − μ) · rstd · weight + bias, with the mean μ and rstd = 1 / sqrt(var + eps)"

DEFINITIONS = {
    "relu": "relu(x) = max(x, 0)",
    "leaky_relu": "leaky_relu(x, slope) = x if x > 0, else slope · x",
    "hardtanh": "hardtanh(x, low, high) = min(max(x, low), high)",
    "hardsigmoid": "hardsigmoid(x) = min(max(x / 6 + 1 / 2, 0), 1)",
    "hardswish": "hardswish(x) = x · hardsigmoid(x)",
    "sigmoid": "sigmoid(x) = 1 / (1 + exp(−x))",
    "logsigmoid": "logsigmoid(x) = log(sigmoid(x))",
    "tanh": "tanh(x) = (exp(x) − exp(−x)) / (exp(x) + exp(−x))",
    "gelu": "gelu(x) = x · Φ(x)",
    "silu": "silu(x) = x · sigmoid(x)",
    "mish": "mish(x) = x · tanh(softplus(x))",
    "softplus": "softplus(x, beta=1) = log(1 + exp(beta · x)) / beta",
    "rsqrt": "rsqrt(x) = 1 / sqrt(x)",
    "softmax": "softmax(x) = exp(x) / sum(exp(x))",
    "log_softmax": "log_softmax(x) = x − log(sum(exp(x)))",
    "logsumexp": "logsumexp(x) = log(sum(exp(x)))",
    "nll_loss": "nll_loss(x, target) = the mean of −x[i, target[i]], by default",
    "mse_loss": "mse_loss(x, y) = mean((x − y)²), by default",
    "binary_cross_entropy": "binary_cross_entropy(p, y) = "
    "−mean(y · log(p) + (1 − y) · log(1 − p)), by default",
    "overwrite": "overwrite(x, new) = x after a write to memory that it shares. If the write was "
    "to a view of x, the gradient of x includes what the write gives to the elements it replaced",
    "embedding": "embedding(weight, indices) = weight[indices]",
    "layer_norm": f"layer_norm(x, weight, bias) = {_NORMALIZED} over the last axes",
    "batch_norm": f"batch_norm(x, weight, bias) = {_NORMALIZED} for each channel",
    "group_norm": f"group_norm(x, weight, bias) = {_NORMALIZED} for each group of channels",
    "scaled_dot_product_attention": "scaled_dot_product_attention(q, k, v) = "
    "softmax(q @ kᵀ · scale + mask) @ v",
}

_EXTRA_RESULTS = {
    "native_layer_norm native_group_norm native_batch_norm": ("μ", "rstd"),
    "cudnn_batch_norm": ("μ", "rstd", "reserve"),
    "nll_loss_forward nll_loss2d_forward": ("total_weight",),
    "max_pool2d_with_indices max_pool3d_with_indices": ("indices",),
    "adaptive_max_pool2d adaptive_max_pool3d max min topk sort": ("indices",),
    "native_dropout": ("mask",),
    "log_sigmoid_forward": ("buffer",),
    "_scaled_dot_product_flash_attention_for_cpu": ("logsumexp",),
}
EXTRA_RESULTS = {op: names for ops, names in _EXTRA_RESULTS.items() for op in ops.split()}

_DERIVATIVES = {
    r"(slice|select|diagonal)_backward": "The gradient goes back to where its elements were taken "
    "from, with zeros elsewhere.",
    r".*max_pool.*_backward": "Each element of the gradient goes to the largest element of its "
    "window.",
    r".*avg_pool.*_backward": "Each element of the gradient is shared equally over its window.",
    r".*(upsample|_pad).*_backward": "Each element gets the gradients of those that were made from "
    "it, weighted as it was in them.",
    r"embedding_dense_backward": "Each row of the table gets the gradients of its lookups.",
    r"nll_loss2d_backward": "Only the target's class gets a gradient at each position.",
    r".*_norm_backward": "Its results are the gradients of the input, the weight and the bias, "
    "or of those among them that need one.",
    r".*attention.*_backward": "Its results are the gradients of the queries, the keys and the "
    "values.",
}


def of_derivative(op: str) -> str | None:
    """For a kernel that has no short formula."""
    return next((x for pattern, x in _DERIVATIVES.items() if re.fullmatch(pattern, op)), None)
