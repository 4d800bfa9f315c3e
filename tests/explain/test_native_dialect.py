"""What our own dialect says of our ops."""

import pytest

import workbench as wb
from workbench._adapters.dialects import describe, dialect_of
from workbench._adapters.native import dialect
from workbench._adapters.torch.ops import OPS as TORCH_OPS
from workbench._recording.dialect.ops import Meaning


def test_each_name_in_the_table_is_an_op_with_that_meaning():
    for meaning, names in dialect._NAMES.items():
        assert {describe(name).meaning for name in names.split()} == {meaning}


def test_each_meaning_is_that_of_some_op():
    assert {*dialect._NAMES, *(op.meaning for op in TORCH_OPS.values())} == set(Meaning)


def test_advice_names_functions_that_exist():
    for name in dialect_of("add").api:
        if name.startswith("wb.") and "(" not in name:
            assert eval(name) is not None


def test_a_dotted_name_in_no_other_namespace_is_ours():
    assert dialect_of("linalg.inv") is dialect_of("add")
    assert describe("elsewhere.log").meaning is Meaning.OTHER


@pytest.mark.parametrize("log", [wb.log, wb.log2, wb.log10])
def test_a_logarithm_to_any_base_undoes_the_flatness_of_a_last_sigmoid(log):
    w = wb.Variable(wb.full((4, 4), -2.0))
    with wb.GradientTape() as tape:
        loss = -log(wb.nn.sigmoid(wb.ones((16, 4)) @ w)).mean()
    tape.gradient(loss, w)
    assert list(wb.explain(tape)) == []
