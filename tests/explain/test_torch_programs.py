"""The same programs in PyTorch get the same findings, with advice in PyTorch's words."""

import re

import programs
import pytest
from programs.checks import assert_is_clean, assert_names_only_the_cause

import workbench as wb

torch = pytest.importorskip("torch")

from torch_programs import BROKEN, HEALTHY, INEXPRESSIBLE  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about the mistakes.

OUR_WORDS = re.compile(r"\btapes?\b|Variable|watch|\bwb\.(?!record|monitor)")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("case", BROKEN, ids=lambda case: case.program.__name__)
def test_the_first_finding_names_the_cause(case):
    report = wb.explain(case.program())
    assert_names_only_the_cause(report, case)
    assert not OUR_WORDS.search(str(report))


@pytest.mark.parametrize("program", HEALTHY, ids=lambda program: program.__name__)
def test_a_healthy_program_gets_no_finding(program):
    assert_is_clean(wb.explain(program()))


def test_every_program_is_ported_unless_pytorch_cannot_express_it():
    def names(broken, healthy):
        return {x.__name__ for x in (*(case.program for case in broken), *healthy)}

    assert names(programs.BROKEN, programs.HEALTHY) - names(BROKEN, HEALTHY) == {*INEXPRESSIBLE}
