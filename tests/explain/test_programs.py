"""Programs as learners write them: the first finding names the cause, and healthy ones get none."""

import inspect

import pytest
from programs import BROKEN, HEALTHY

import workbench as wb


def marked_line(program):
    lines, start = inspect.getsourcelines(program)
    marked = [start + i for i, line in enumerate(lines) if line.rstrip().endswith("# <- here")]
    return marked[0] if marked else None


@pytest.mark.parametrize("case", BROKEN, ids=lambda case: case.program.__name__)
def test_the_first_finding_names_the_cause(case):
    report = wb.explain(case.program())
    assert report, report
    found, line = report[0], marked_line(case.program)
    assert (found.kind, found.cause, found.op, found.line) == (
        case.kind,
        case.cause,
        case.op,
        line,
    ), report
    assert found.file == (line and inspect.getsourcefile(case.program))
    assert case.index in (None, found.index), report
    assert len(report) == 1, report


@pytest.mark.parametrize("program", HEALTHY, ids=lambda program: program.__name__)
def test_a_healthy_program_gets_no_finding(program):
    report = wb.explain(program())
    assert not report, report
    assert report.unchecked is None
