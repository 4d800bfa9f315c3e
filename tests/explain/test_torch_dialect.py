"""What PyTorch's dialect says of its ops, checked against PyTorch itself."""

from collections import Counter

import pytest

from workbench._adapters.dialects import describe, dialect_of
from workbench._adapters.torch import ops
from workbench._recording.dialect.ops import Meaning

torch = pytest.importorskip("torch")


def test_each_name_has_one_meaning():
    tables = ops._KINDS.values()
    counts = Counter(x for table in tables for names in table.values() for x in names.split())
    assert [name for name, count in counts.items() if count > 1] == []
    assert {*ops._ROLES_BY_NAME, *ops._FUNCTION_BY_NAME} <= counts.keys()


def test_each_name_is_an_op_or_a_function():
    made_by_the_capture = {"read", "overwrite"}
    homes = torch.ops.aten, torch, torch.nn.functional, torch.linalg, torch.Tensor
    unknown = {name for name in ops.OPS if not any(hasattr(home, name) for home in homes)}
    assert unknown <= made_by_the_capture


def test_advice_names_functions_that_exist():
    names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}
    advised = [x for x in dialect_of("aten.add").api if x.partition(".")[0] in names]
    assert all(eval(name.partition("(")[0], names) is not None for name in advised)
    assert advised


@pytest.mark.parametrize(
    ("op", "name", "meaning"),
    [
        ("aten.relu_", "relu", Meaning.RELU),
        ("aten.native_layer_norm", "layer_norm", Meaning.NORMALIZATION),
        ("aten.linalg_inv_ex", "inv", Meaning.INVERSE),
        ("aten.__and__", "__and__", Meaning.OTHER),
        ("torch.ops.mine.relu", "torch.ops.mine.relu", Meaning.OTHER),
    ],
)
def test_an_op_is_called_what_users_call_it(op, name, meaning):
    assert (describe(op).name, describe(op).meaning) == (name, meaning)


@pytest.mark.parametrize(
    ("label", "is_function"), [("linear", True), ("fc: Linear", False), ("Linear", False)]
)
def test_a_function_is_told_from_a_module(label, is_function):
    assert dialect_of("aten.add").describe(label).is_function == is_function
