"""The words that advice takes from a framework."""

from typing import NamedTuple


class Diagnosis(NamedTuple):
    detail: str
    fix: str


class Api(NamedTuple):
    """What a user of the framework would type for each of these."""

    attention: str
    binary_cross_entropy_with_logits: str
    check_grad: str
    clip: str
    clip_grad_norm: str
    cross_entropy: str
    detach: str
    eye: str
    inf: str
    isfinite: str
    leaky_relu: str
    log_sigmoid: str
    log_softmax: str
    monitor: str
    nan_to_num: str
    sigmoid: str
    slogdet: str
    softmax: str
    softplus: str
    sqrt: str
    tanh: str
    vector_norm: str
    where: str
    parameter: str  # The class of what is trained.
    seeds: str  # The argument that gives a backward pass its first gradients.
    upload: str  # Makes a tensor of `data` on "{device}".
    move: str  # The method that copies a tensor to a device.


class MissingGradients(NamedTuple):
    """Why a source got None, where no op is to blame. "{it}" stands for the source."""

    unwatched: Diagnosis
    frozen: Diagnosis
    watched_late: Diagnosis
    swapped: Diagnosis  # The source was computed from the target.
    target_outside: Diagnosis  # "{place}" is where the gradient was asked for.
    path_outside: Diagnosis  # Only a part of the path was recorded.
    unused: Diagnosis  # It follows a sentence that says how far the path goes.


class EscapeInfo(NamedTuple):
    """A way for a value to leave the framework's sight."""

    diagnosis: Diagnosis
    is_assignment: bool = False
    """Whether it goes into another tensor, and so is not merely being logged."""
