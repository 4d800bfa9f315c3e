"""Models that PyTorch exported give PyTorch's values and gradients."""

import numpy as np
import pytest
from onnx_models import assert_same, normal

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore")  # The exporters' own.


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.cells = kind(6, 5, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(10, 3)

    def forward(self, x):
        return self.head(self.cells(x)[0])


def mlp():
    return nn.Sequential(
        nn.Linear(6, 8), nn.GELU(), nn.LayerNorm(8), nn.Linear(8, 3), nn.LogSoftmax(-1)
    )


def cnn():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"),
        nn.ReLU(),
        nn.BatchNorm2d(4),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.ConvTranspose2d(4, 6, 3, 2, groups=2),
        nn.GroupNorm(2, 6),
        nn.SiLU(),
        nn.AvgPool2d(2, ceil_mode=True),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(6, 2),
    )


class Transformer(nn.TransformerEncoderLayer):
    def __init__(self):
        super().__init__(6, 2, 12, activation="gelu", batch_first=True)

    def forward(self, x):  # The older exporter would make a tensor of every other argument.
        return super().forward(x)


NETWORKS = {
    "mlp": (mlp, (4, 6)),
    "cnn": (cnn, (2, 3, 8, 8)),
    "rnn": (lambda: Recurrent(nn.RNN), (2, 4, 6)),
    "gru": (lambda: Recurrent(nn.GRU), (2, 4, 6)),
    "lstm": (lambda: Recurrent(nn.LSTM), (2, 4, 6)),
    "transformer": (Transformer, (2, 5, 6)),
}
EXPORTERS = [
    pytest.param({"dynamo": False, "do_constant_folding": False}, id="torchscript"),
    pytest.param({"optimize": False}, id="dynamo", marks=pytest.mark.slow),
]


def exported(name, path, **options):
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    network, x = make().eval(), normal(*shape)
    with torch.no_grad():  # Exporters merge equal weights, such as the ones of two norms.
        for weight in network.parameters():
            weight += 0.1 * torch.randn_like(weight)
    torch.onnx.export(network, (torch.from_numpy(x),), path, verbose=False, **options)
    return network, wb.onnx.load(path), x


def compare(network, model, x, names):
    theirs, ours = torch.tensor(x, requires_grad=True), wb.Variable(x)
    expected = network(theirs)
    seed = normal(*expected.shape)
    expected.backward(torch.from_numpy(seed))
    with wb.GradientTape() as tape:
        (y,) = model(ours).values()
    our_weights, their_weights = dict(model.named_parameters()), dict(network.named_parameters())
    found = tape.gradient(y, [ours, *(our_weights[name] for name in names)], seed)
    gradients = [theirs.grad, *(their_weights[name].grad for name in names)]
    assert all(np.any(gradient.numpy()) for gradient in gradients)
    assert_same([y, *found], [expected.detach(), *gradients])


@pytest.mark.parametrize("options", EXPORTERS)
@pytest.mark.parametrize("name", NETWORKS)
def test_every_weight_has_its_name_and_its_gradient(name, options, tmp_path):
    network, model, x = exported(name, tmp_path / "model.onnx", **options)
    compare(network, model, x, [name for name, _ in network.named_parameters()])


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_with_the_exporters_defaults(name, tmp_path):
    compare(*exported(name, tmp_path / "model.onnx"), names=[])


@pytest.mark.slow
def test_modules_become_scopes_and_the_batch_may_vary(tmp_path):
    shapes = ({0: torch.export.Dim("batch")},)
    network, model, _ = exported("transformer", tmp_path / "model.onnx", dynamic_shapes=shapes)
    with wb.record() as recording:
        compare(network, model, normal(3, 5, 6), [])
    scopes = {node.scope[1].name for node in recording.nodes if len(node.scope) > 2}
    assert scopes >= {"self_attn", "norm1", "linear1", "linear2", "norm2"}
