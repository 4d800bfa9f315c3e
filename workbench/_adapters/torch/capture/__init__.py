"""Records a running PyTorch program. docs/internals/pytorch.md says how the parts fit together."""

from workbench._adapters.torch.capture.hooks import TorchCapture as capture

__all__ = ["capture"]
