"""What must hold of the report on a program, whichever framework it is written in."""

import inspect


def marked_line(program):
    lines, start = inspect.getsourcelines(program)
    marked = [start + i for i, line in enumerate(lines) if line.rstrip().endswith("# <- here")]
    return marked[0] if marked else None


def assert_names_only_the_cause(report, case):
    assert report, report
    found, line = report[0], marked_line(case.program)
    got, wanted = (found.kind, found.cause, found.op, found.line), (case.kind, case.cause, case.op)
    assert got == (*wanted, line), f"{got} is not {(*wanted, line)}:\n{report}"
    assert found.file == (line and inspect.getsourcefile(case.program)), found.file
    assert case.index in (None, found.index), report
    assert len(report) == 1, report


def assert_is_clean(report):
    assert not report, report
    assert report.unchecked is None, report
