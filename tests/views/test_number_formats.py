"""labextension/src/common/format.test.ts runs the same cases, so numbers read alike in both."""

import json
from pathlib import Path

import pytest

from workbench._base import formats
from workbench._tensor.digits import number_text

CASES = json.loads((Path(__file__).parent / "number_formats.json").read_text(encoding="utf-8"))
ELEMENTS = CASES.pop("elements")
FORMATS = {
    "brief": formats.brief,
    "rough": formats.rough,
    "power": formats.power,
    "percent": formats.percent,
    "bytes": formats.bytes_text,
    "seconds": formats.seconds_text,
}


@pytest.mark.parametrize("name", CASES)
def test_a_number_is_written_as_in_the_browser(name):
    assert {number: FORMATS[name](float(number)) for number in CASES[name]} == CASES[name]


@pytest.mark.parametrize("dtype", ELEMENTS)
def test_an_element_is_written_as_in_the_browser(dtype):
    written = {number: number_text(float(number), dtype) for number in ELEMENTS[dtype]}
    assert written == ELEMENTS[dtype]
