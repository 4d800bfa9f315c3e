"""Where PyTorch takes another route under any dispatch mode, and so rounds differently.

These run with our mode off and are recorded whole, so that a recording changes no bit.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, linalg

from workbench._adapters.torch.capture import kinds

# Under a mode they find the vectors too, as they otherwise do only for a gradient.
SPECTRA = (linalg.eigvals, linalg.eigvalsh, linalg.svdvals, linalg.cond, linalg.matrix_rank)
NORMS = (linalg.matrix_norm, linalg.norm, torch.norm, Tensor.norm, torch.nuclear_norm)


def is_sensitive_call(function: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    x = args[0] if args else kwargs.get("A", kwargs.get("input"))
    if not isinstance(x, Tensor) or x.dim() < 2 or not kinds.is_plain(x):
        return False
    if (x.requires_grad and torch.is_grad_enabled()) or kwargs.get("out") is not None:
        return False
    order = args[1] if len(args) > 1 else kwargs.get("ord", kwargs.get("p"))
    spectral = ("nuc", 2, -2) if function in NORMS[:2] else ("nuc",)
    return function in SPECTRA or function is torch.nuclear_norm or order in spectral


def is_sensitive_rule(node: Any) -> bool:
    """Under a mode, their rules do not look for zeros or select by a mask."""
    name = node.name()
    fills_with_a_parameter = name == "MaskedFillBackward1" and node.next_functions[1][0] is not None
    return fills_with_a_parameter or name in ("ProdBackward0", "ProdBackward1", "CumprodBackward0")
