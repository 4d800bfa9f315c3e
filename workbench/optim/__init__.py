"""Optimisers and gradient clipping."""

from workbench._base import exports as _exports
from workbench.optim._adam import Adam as Adam
from workbench.optim._adam import AdamW as AdamW
from workbench.optim._clipping import clip_grad_norm as clip_grad_norm
from workbench.optim._clipping import clip_grad_value as clip_grad_value
from workbench.optim._optimizer import Optimizer as Optimizer
from workbench.optim._sgd import SGD as SGD

_exports.publish(globals())
