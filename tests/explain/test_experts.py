"""An expert that got no sample is no finding, while a layer that was forgotten still is."""

import pytest

import workbench as wb
from workbench import nn

IDLE = 2


class Mixture(nn.Module):
    def __init__(self, combine, keys=range(4)):
        wb.random.seed(0)
        self.combine = combine
        self.router = nn.Linear(6, len(keys))
        self.router.bias[IDLE] = -50
        self.experts = {
            key: nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 6)) for key in keys
        }

    def forward(self, x):
        return self.combine(list(self.experts.values()), x, nn.softmax(self.router(x)))


def masked(experts, x, gates):
    out, choice = wb.zeros_like(x), gates.argmax(axis=1)
    for i, expert in enumerate(experts):
        if (mask := choice == i).any():
            out[mask] = expert(x[mask]) * gates[mask][:, i : i + 1]
    return out


def indexed(experts, x, gates):
    out = wb.zeros_like(x)
    for i, expert in enumerate(experts):
        (rows,) = wb.nonzero(gates.argmax(axis=1) == i)
        if len(rows):
            out[rows] += expert(x[rows]) * gates[rows, i][:, None]
    return out


def on_an_empty_batch(experts, x, gates):
    out = wb.zeros_like(x)
    for i, expert in enumerate(experts):
        mask = gates.argmax(axis=1) == i
        out[mask] = expert(x[mask]) * gates[mask][:, i : i + 1]
    return out


def sample_by_sample(experts, x, gates):
    choices = gates.argmax(axis=1).tolist()
    return wb.stack([experts[i](x[row]) * gates[row, i] for row, i in enumerate(choices)])


def chosen_in_numpy(experts, x, gates):
    choices = gates.numpy().argmax(axis=1)
    return wb.stack([experts[i](x[row]) * gates[row, int(i)] for row, i in enumerate(choices)])


def one_for_the_batch(experts, x, gates):
    i = int(gates.mean(axis=0).argmax())
    return experts[i](x) * gates[:, i : i + 1]


def joined(experts, x, gates):
    masks = [gates.argmax(axis=1) == i for i in range(len(experts))]
    parts = [(expert, x[mask]) for expert, mask in zip(experts, masks, strict=True)]
    return wb.concat([expert(part) for expert, part in parts if len(part)]) * gates.max()


def by_a_fixed_rule(experts, x, gates):
    out = wb.zeros_like(x)
    for i in (0, 1, 3):
        mask = wb.arange(len(x)) % 4 == i
        out[mask] = experts[i](x[mask])
    return out * gates[:, :1]


def gated_by_zeros(experts, x, gates):
    chosen = (gates.argmax(axis=1)[:, None] == wb.arange(len(experts))).astype(x.dtype)
    outputs = [expert(x) * chosen[:, i : i + 1] for i, expert in enumerate(experts)]
    return sum(outputs) * gates.max(axis=1, keepdims=True)


def taped(forward, parameters):
    x = wb.random.normal((32, 6))
    with wb.GradientTape() as tape:
        loss = (forward(x) - 1).square().mean()
    return tape, tape.gradient(loss, parameters)


@pytest.mark.parametrize(
    "combine",
    [
        *(masked, indexed, on_an_empty_batch, sample_by_sample, chosen_in_numpy),
        *(one_for_the_batch, joined, by_a_fixed_rule, gated_by_zeros),
    ],
)
def test_however_the_samples_are_routed(combine):
    model = Mixture(combine)
    tape, gradients = taped(model, dict(model.named_parameters()))
    idle = gradients[f"experts.{IDLE}.0.weight"]
    assert idle is None or not idle.any()
    assert not (report := wb.explain(tape)), report


def test_the_report_says_who_was_idle_and_is_the_same_from_a_file(tmp_path):
    model = Mixture(masked, ["law", "maths", "code", "prose"])
    tape, _ = taped(model, model.parameters())
    text = " ".join(str(wb.explain(tape)).split())
    assert "No sample was routed to `experts.code.0.weight`, " in text
    wb.save(tmp_path / "a.wb", tape)
    assert str(wb.explain(wb.load(tmp_path / "a.wb"))) == str(wb.explain(tape))


def test_experts_in_a_plain_list():
    router, experts = Mixture(masked).router, [nn.Linear(6, 6) for _ in range(4)]
    parameters = [layer.parameters() for layer in (router, *experts)]
    tape, _ = taped(lambda x: masked(experts, x, nn.softmax(router(x))), parameters)
    assert not (report := wb.explain(tape)), report


def test_mixtures_in_a_stack_over_several_recorded_steps():
    model = nn.Sequential(Mixture(masked), Mixture(indexed))
    optimizer = wb.optim.SGD(model.parameters(), lr=0.01)
    with wb.record() as recording:
        for bias in (0, -50, -50):
            model[0].router.bias[IDLE] = bias
            optimizer.step(taped(model, model.parameters())[1])
    assert not (report := wb.explain(recording)), report


class Forgetful(nn.Module):
    def __init__(self):
        self.mixture = Mixture(masked)
        self.layers = [nn.Linear(6, 6) for _ in range(3)]
        self.head = nn.Linear(6, 6)

    def forward(self, x):
        return self.layers[1](self.layers[0](self.mixture(x)))


def test_layers_that_are_forgotten_beside_a_mixture_are_found():
    model = Forgetful()
    (finding,) = wb.explain(taped(model, model.parameters())[0])
    assert finding.message.startswith(
        "The gradients of `layers.2.weight`, `layers.2.bias`, `head.weight` and `head.bias` are"
    )


def test_a_layer_whose_result_left_the_tape_is_no_idle_expert():
    first, second = nn.Linear(6, 6), nn.Linear(6, 6)

    def forward(x):
        hidden = first(x)
        return second(wb.asarray(hidden.numpy())[hidden.argmax(axis=1).tolist()])

    with wb.record() as recording:
        for _ in range(2):
            tape, _ = taped(forward, [first.parameters(), second.parameters()])
    assert [[x.kind for x in wb.explain(each)] for each in (tape, recording)] == [
        ["disconnected"]
    ] * 2


def test_a_head_that_is_forgotten_among_its_peers_is_found():
    heads = nn.ModuleList(nn.Linear(6, 6) for _ in range(3))

    def forward(x):
        y = heads[0](x) + heads[1](x)
        (y.argmax(axis=1) == 0).sum().item()
        return y

    (finding,) = wb.explain(taped(forward, heads.parameters())[0])
    assert finding.message.startswith("The gradients of `2.weight` and `2.bias` are None.")
