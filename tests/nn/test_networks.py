"""The benchmark's two networks, in float32, against PyTorch from the same weights."""

import numpy as np
import pytest

import workbench as wb
from benchmarks.libraries import PyTorch, Workbench
from benchmarks.networks import NETWORKS

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.name)


def relative_error(ours, theirs):
    return np.linalg.norm(ours.numpy() - theirs.numpy()) / np.linalg.norm(theirs.numpy())


def test_loss_gradients_and_buffers(network):
    (ours, our_loss), (theirs, their_loss) = network.prepare(wb), network.prepare(torch)
    with wb.GradientTape() as tape:
        loss = our_loss()
    gradients = tape.gradient(loss, dict(ours.named_parameters()))
    expected = their_loss()
    expected.backward()
    assert relative_error(loss, expected.detach()) < 1e-4
    assert list(gradients) == [name for name, _ in theirs.named_parameters()]
    for name, parameter in theirs.named_parameters():
        assert relative_error(gradients[name], parameter.grad) < 1e-4, name
    for name, buffer in theirs.named_buffers():
        assert relative_error(ours.state_dict()[name], buffer) < 1e-4, name


def test_training_follows_the_same_losses(network):
    steps = [network.training_step(library()) for library in (Workbench, PyTorch)]
    ours, theirs = ([step().item() for _ in range(3)] for step in steps)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    assert ours[-1] < ours[0]
