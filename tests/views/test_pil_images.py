"""Pillow's images, alone, in lists and in trees."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from workbench._analysis.tensor import photographs

PIXELS = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
IMAGE = Image.fromarray(PIXELS)


def elements(made):
    data = base64.b64decode(made["tile"]["data"])
    return np.frombuffer(data, made["dtype"]).reshape(made["shape"])


def rows_of(container):
    return wb.show(container)._snapshot()["pages"][0]["rows"]


@pytest.mark.parametrize(
    ("mode", "shown"),
    [
        *[(mode, mode) for mode in ("RGB", "RGBA", "L", "I", "F")],
        *[(mode, "RGB") for mode in ("P", "CMYK", "HSV", "YCbCr")],
        ("1", "L"),
        ("LA", "RGBA"),
    ],
)
def test_an_image_of_any_mode_opens_as_one(mode, shown):
    image = IMAGE.convert(mode)
    made = wb.show(image)._snapshot()
    assert made["presentation"]["frame"]["mode"] == "image"
    np.testing.assert_array_equal(elements(made), image.convert(shown))
    assert rows_of({"x": image})[0]["shape"] == tuple(made["shape"])


def test_deep_levels_are_not_clipped():
    levels = np.arange(0, 60_000, 5000, dtype=">u2").reshape(3, 4)
    np.testing.assert_array_equal(elements(wb.show(Image.fromarray(levels))._snapshot()), levels)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_list_of_like_images_is_a_contact_sheet(mode):
    made = wb.show([IMAGE.convert(mode)] * 3, labels={0: list("abc")})
    frame = made._snapshot()["presentation"]["frame"]
    assert frame["roles"] == ["facets", "rows", "columns", "channels"]


def test_other_lists_are_trees_that_read_a_bounded_number_of_pixels(monkeypatch):
    monkeypatch.setattr(photographs, "MAX_PIXELS", 80)
    assert [row["kind"] for row in rows_of([IMAGE] * 3)] == ["array", "array", "value"]
    assert [row["shape"] for row in rows_of([IMAGE, IMAGE.resize((2, 4))])] == [
        (5, 7, 3),
        (4, 2, 3),
    ]


def test_a_broken_file_costs_only_its_row():
    IMAGE.save(file := io.BytesIO(), "PNG")
    broken, whole = rows_of({"a": Image.open(io.BytesIO(file.getvalue()[:80])), "b": IMAGE})
    assert "truncated" in broken["text"]
    assert whole["opens"]


def test_a_large_image_can_be_browsed_until_it_is_drawn_on(output_of):
    image = IMAGE.resize((700, 500))
    output, corner = output_of(image), {"region": [[0, 1], [0, 1], [0, 1]], "centre": 0}
    assert bytes(output.ask("tile", **corner)[1][0]) == bytes(image.getpixel((0, 0))[:1])
    image.paste((1, 2, 3), (0, 0, 700, 500))
    assert "has changed" in str(output.ask("tile", **corner)[0])
