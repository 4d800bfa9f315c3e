"""Programs as learners write them: the first finding names the cause, and healthy ones get none."""

import pytest
from programs import BROKEN, HEALTHY
from programs.checks import assert_is_clean, assert_names_only_the_cause

import workbench as wb


@pytest.mark.parametrize("case", BROKEN, ids=lambda case: case.program.__name__)
def test_the_first_finding_names_the_cause(case):
    assert_names_only_the_cause(wb.explain(case.program()), case)


@pytest.mark.parametrize("program", HEALTHY, ids=lambda program: program.__name__)
def test_a_healthy_program_gets_no_finding(program):
    assert_is_clean(wb.explain(program()))
