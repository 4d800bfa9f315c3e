import copy
import pickle
import re

import numpy as np
import pytest

import workbench as wb
from workbench import nn

X = np.arange(6, dtype="float32").reshape(3, 2)


class Model(nn.Module):
    def __init__(self):
        self.encoder = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2, affine=False), nn.Dropout())
        self.heads = {"all": [nn.Linear(2, 2, bias=False)]}
        self.heads["all"][0].weight = self.encoder[0].weight
        self.gain = wb.Variable(2.0)
        self.constant = wb.ones(2)

    def forward(self, x):
        return self.heads["all"][0](self.encoder(x)) * self.gain


def values(module):
    return {key: value.tolist() for key, value in module.state_dict().items()}


def test_parts_are_found_once_and_named_by_path():
    model = Model()
    model(X)
    names = ["gain", "encoder.0.weight", "encoder.0.bias"]
    assert [name for name, _ in model.named_parameters()] == names
    assert [variable.name for variable in model.parameters()] == names
    statistics = ["running_mean", "running_var", "num_batches_tracked"]
    assert [buffer.name for buffer in model.buffers()] == [f"encoder.1.{s}" for s in statistics]
    assert "heads.all.0.weight" in model.state_dict()
    assert [name for name, _ in model.named_children()] == ["encoder", "heads.all.0"]
    assert len(model.modules()) == 6


def test_later_parts_are_named_too():
    model = Model()
    model.encoder.append(nn.Linear(2, 2))
    model.encoder[0] = nn.Linear(2, 2)
    assert [model.encoder[i].bias.name for i in (0, 3)] == ["encoder.0.bias", "encoder.3.bias"]
    model.heads["all"].append(nn.Linear(2, 2))
    model(X)
    assert model.heads["all"][1].bias.name == "heads.all.1.bias"


def test_a_tape_shows_scopes_and_paths():
    model = Model()
    with wb.GradientTape() as tape:
        model(X)
    product = next(node for node in tape.recording.nodes if node.op == "matmul")
    scopes = [scope.name for scope in product.scope]
    assert scopes == ["Model", "encoder: Sequential", "encoder.0: Linear", "linear"]
    assert "encoder.0.weight" in {value.name for value in tape.recording.values}


def test_a_failed_call_closes_its_scopes():
    model = Model()
    with wb.GradientTape() as tape:
        with pytest.raises(ValueError, match="takes 2 features"):
            model(X.T)
        model.gain.exp()
    assert not tape.recording.nodes[-1].scope


def test_a_tied_weight_gets_the_sum_of_its_gradients():
    model = Model().eval()
    untied = copy.deepcopy(model)
    untied.heads["all"][0].weight = wb.Variable(untied.encoder[0].weight)
    found = []
    for each in (model, untied):
        with wb.GradientTape() as tape:
            y = each(X)
        found.append(tape.gradient(y, [each.encoder[0].weight, each.heads["all"][0].weight]))
    np.testing.assert_allclose(found[0][0], sum(found[1]), rtol=1e-6)


def test_eval_reaches_every_module_and_changes_no_state():
    model = Model().eval()
    assert not any(module.training for module in model.modules())
    before = values(model)
    assert wb.array_equal(model(X), model(X))
    assert values(model) == before
    model.train()(X)
    assert values(model)["encoder.1.num_batches_tracked"] == 1


def test_training_reads_no_tensor_into_python():
    model = nn.Sequential(
        nn.Embedding(5, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.BatchNorm1d(3, momentum=None)
    )
    optimizer = wb.optim.AdamW(model.parameters())
    with wb.GradientTape() as outer:
        outer.watch([buffer for buffer in model.buffers() if buffer.dtype == wb.float32])
        with wb.GradientTape() as tape:
            loss = model([[0, 1, 2], [3, 4, 0]]).square().mean()
        optimizer.step(wb.optim.clip_grad_norm(tape.gradient(loss, optimizer.params), 1)[0])
    assert len(outer.recording.nodes) > len(tape.recording.nodes)
    assert not outer.recording.escapes


def test_a_state_dict_is_a_snapshot_that_loads_from_numpy():
    model = Model()
    state, before = model.state_dict(), values(model)
    model.gain += 1
    model(X)
    assert values(model) != before
    model.load_state_dict({key: np.array(value, "float64") for key, value in state.items()})
    assert values(model) == before
    assert model.gain.dtype == wb.float32


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        (lambda state: state.pop("gain"), ValueError, "missing keys: 'gain'"),
        (lambda state: state.update(extra=1), ValueError, "unexpected keys: 'extra'"),
        (lambda state: state.update({"encoder.0.bias": [1]}), ValueError, "(1,) instead of (2,)"),
        (lambda state: state.update({"encoder.0.bias": "ab"}), TypeError, "'encoder.0.bias'"),
    ],
)
def test_a_bad_state_loads_nothing(change, error, cause):
    model, state = Model(), Model().state_dict()
    before = values(model)
    change(state)
    with pytest.raises(error, match=f"^load_state_dict: .*{re.escape(cause)}"):
        model.load_state_dict(state)
    assert values(model) == before


def test_loading_part_of_a_state():
    layer = nn.Linear(1, 1)
    assert layer.load_state_dict({"bias": [3], "b": 0}, strict=False) == (["weight"], ["b"])
    assert layer.bias.tolist() == [3]


def test_a_tied_weight_needs_one_of_its_keys():
    model, source = Model(), Model()
    model.load_state_dict({k: v for k, v in source.state_dict().items() if "heads" not in k})
    assert values(model) == values(source)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_independent_and_keeps_ties_names_and_mode(clone):
    model = Model().eval()
    twin = clone(model)
    assert wb.array_equal(twin(X), model(X))
    assert [v.name for v in twin.parameters()] == [v.name for v in model.parameters()]
    assert twin.heads["all"][0].weight is twin.encoder[0].weight
    twin.gain += 1
    assert model.gain.item() == 2


def test_slices_share_their_modules_and_keep_their_names():
    model = Model()
    tail = model.encoder[1:]
    assert list(tail) == [model.encoder[1], model.encoder[-1]]
    assert tail(X).shape == X.shape
    assert model.buffers()[0].name == "encoder.1.running_mean"
    assert len(tail.append(nn.ReLU())) == len(model.encoder) == 3


def test_containers_take_names_and_repeats():
    shared = nn.Linear(2, 2)
    named = nn.Sequential({"first": shared, "again": shared})
    assert wb.array_equal(named(X), shared(named.first(X)))
    assert list(named.state_dict()) == ["first.weight", "first.bias", "again.weight", "again.bias"]
    assert len(nn.ModuleList(shared for _ in range(3)).parameters()) == 2


def test_apply_visits_inner_modules_first():
    model, seen = nn.Sequential(nn.Sequential(nn.ReLU()), nn.Tanh()), []
    model.apply(seen.append)
    assert seen == [model[0][0], model[0], model[1], model]


def test_a_module_cannot_hold_itself():
    model = Model()
    with pytest.raises(ValueError, match=r"a part of itself, as at 'encoder\.owner\.encoder'"):
        model.encoder.owner = model
    assert len(model.encoder) == 3
    assert model.gain.name == "gain"


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_move_that_fails_moves_nothing(error):
    class Small(wb.CustomDevice):
        def copy_in(self, x):
            if x.size > 4:
                raise error
            return x

    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 3))
    before = values(model)
    with pytest.raises(error):
        model.to(Small())
    assert {str(x.device) for x in model.parameters()} == {"cpu:0"}
    assert values(model) == before


def test_repr():
    model = nn.Sequential(nn.Linear(2, 3, bias=False), nn.Sequential(nn.ReLU(), nn.Dropout(0.1)))
    assert repr(model).splitlines() == [
        "Sequential(",
        "  (0): Linear(in_features=2, out_features=3, bias=None)",
        "  (1): Sequential(",
        "    (0): ReLU()",
        "    (1): Dropout(p=0.1)",
        "  )",
        ")",
    ]


@pytest.mark.parametrize("dtype", [wb.float16, wb.bfloat16])
def test_sixteen_bit_modules_keep_their_dtype(dtype):
    layer = nn.TransformerEncoderLayer(2, 1, 4, dtype=dtype)
    model = nn.Sequential(layer, nn.BatchNorm1d(2, dtype=dtype), nn.RMSNorm(2, dtype=dtype))
    with wb.GradientTape() as tape:
        y = model(wb.asarray(X, dtype))
    assert {x.dtype for x in (y, *tape.gradient(y, model.parameters()))} == {dtype}


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda: nn.Module()(X), NotImplementedError, "Module has no forward"),
        (lambda: nn.Linear(0, 2), ValueError, "Linear: in_features must be at least 1"),
        (lambda: nn.Linear(2, 2.0), TypeError, "Linear: out_features must be an integer"),
        (lambda: nn.Linear(2, 2, dtype=int), TypeError, "Linear: parameters must be real"),
        (lambda: setattr(nn.Linear(2, 3), "weight", X), TypeError, "weight.assign(value)"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), ValueError, "Conv2d: 2 groups must divide"),
        (lambda: nn.Conv1d(1, 1, 3, padding="full"), ValueError, "Conv1d: padding is"),
        (lambda: nn.Embedding(3, 2, 3), IndexError, "Embedding: padding_idx 3"),
        (lambda: nn.Sequential(nn.ReLU), TypeError, "Sequential: needs instances of Module"),
        (lambda: nn.ModuleList()[0], IndexError, "ModuleList: index 0 is out of range"),
        (lambda: nn.BatchNorm2d(2)(X), ValueError, "BatchNorm2d: the input needs 4 axes"),
        (lambda: nn.LayerNorm(3, 0, False)(X), ValueError, "LayerNorm: the input (3, 2)"),
        (lambda: nn.MultiheadAttention(5, 2), ValueError, "2 heads must divide"),
        (lambda: nn.MultiheadAttention(2, 1)(X, X, X[1:]), ValueError, "(3, 2) and (2, 2)"),
        (lambda: nn.MultiheadAttention(2, 1)(X, X, X, X), ValueError, "key_padding_mask must"),
    ],
)
def test_bad_input(act, error, message):
    with pytest.raises(error, match=re.escape(message)):
        act()
