"""For our own ops, which neither a recording nor autograd may see."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def unobserved() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield
