import base64

import numpy as np
import pytest

import workbench as wb
from workbench._views.base import palette
from workbench._views.base.drawing import Sheet
from workbench._views.base.protocol import MIME_TYPE

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]


def noise(shape, dtype="float32"):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) * 100
    if dtype.startswith("complex"):
        values = values + 100j * rng.normal(size=shape)
    values = np.asarray(values > 0 if dtype == "bool" else values)
    return np.array(wb.asarray(values).astype(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (1,), (5,), (3, 4), (50, 50), (2, 1, 3, 4)])
def test_a_small_tensor_is_carried_whole(output_of, shape, dtype):
    array = noise(shape, dtype)
    snapshot = output_of(wb.asarray(array)).snapshot
    assert (snapshot["shape"], snapshot["dtype"]) == (list(shape), dtype)
    assert (snapshot["device"], snapshot["id"]) == ("cpu:0", None)
    if dtype.startswith("complex"):
        assert snapshot["summary"]["max"] == pytest.approx(np.abs(array).max())
    else:
        assert snapshot["summary"]["max"] == array.max()
    assert not isinstance(snapshot["summary"]["max"], bool)
    assert base64.b64decode(snapshot["tile"]["data"]) == array.tobytes()


def test_a_strided_tensor_is_carried_in_row_order(output_of):
    array = noise((6, 8))
    snapshot = output_of(wb.asarray(array).T[::2]).snapshot
    assert base64.b64decode(snapshot["tile"]["data"]) == array.T[::2].tobytes()


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 2, 2)])
def test_an_empty_tensor_has_no_tile(output_of, shape):
    snapshot = output_of(wb.asarray(np.zeros(shape))).snapshot
    assert (snapshot["shape"], snapshot["tile"]) == (list(shape), None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [[np.nan], [np.inf, -np.inf], [1.7e308, -1.7e308, 1.7e308], [5e-324, 0], [7, 7], [0, 0]],
)
@pytest.mark.parametrize("repeats", [1, 5000])
def test_extreme_values_get_a_usable_scale(output_of, values, repeats):
    scale = output_of(wb.asarray(np.tile(np.array(values, float), repeats))).snapshot["scale"]
    assert 0 < scale["reach"] < np.inf


def test_an_outlier_does_not_wash_out_the_colours(output_of):
    array = noise((50, 50))
    usual = np.abs(array).max()
    array[3, 4] = 1e9
    scale = output_of(wb.asarray(array)).snapshot["scale"]
    assert scale["origin"] == 0
    assert usual / 2 < scale["reach"] <= usual


@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(100, 100), (200, 200), (10**6,), (2000, 1500), (50, 62, 640)])
def test_an_output_is_at_most_100_kb(output_of, shape, dtype):
    assert output_of(wb.asarray(noise(shape, dtype))).size <= 100_000


def test_an_output_has_a_picture_and_text_but_no_widget():
    tensor = wb.asarray([1.0, 2.0])
    data, _ = tensor._repr_mimebundle_()
    assert set(data) == {MIME_TYPE, "image/png", "text/plain"}
    assert data["text/plain"] == repr(tensor)
    assert set(tensor._repr_mimebundle_(exclude=[MIME_TYPE])[0]) == {"image/png", "text/plain"}
    assert set(tensor._repr_mimebundle_(include=["text/plain"])[0]) == {"text/plain"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex64"])
def test_the_picture_shows_a_lone_nan(output_of, dtype):
    array = noise((900, 900), dtype)
    array[450, 450] = np.nan
    picture = np.asarray(output_of(wb.asarray(array)).picture()).astype(int)
    above_the_legend = picture[: len(picture) * 3 // 4]
    assert np.abs(above_the_legend - palette.NAN).max(axis=-1).min() < 16


def test_complex_numbers_are_coloured_by_magnitude(output_of):
    array = np.tile([3 + 4j, -5, 5j, 10], (20, 5))
    outputs = [output_of(wb.asarray(x)) for x in (array, array * 1j)]
    assert outputs[0].snapshot["scale"] == {"origin": 5, "reach": 5}
    assert outputs[0].picture() == outputs[1].picture()


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_large_tensor_of_the_highest_rank_shows(output_of, dtype):
    array = noise((2, *[1] * 61, 200, 200), dtype)
    output = output_of(tensor := wb.asarray(array))
    assert output.size <= 100_000
    _, [data] = output.ask("tile", region=[[1, 2], *[[0, 1]] * 62, [0, 9]], centre=0)
    assert data == tensor.numpy().reshape(2, -1)[1, :9].tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_values_come_in_one_binary_reply(output_of, dtype):
    array = noise((3, 300, 900), dtype)
    tensor = wb.asarray(array)
    region = [[2, 3], [100, 228], [772, 900]]
    response, [data] = output_of(tensor).ask("tile", region=region, centre=0)
    assert response == {"ticket": "t", "result": {"region": region, "step": [1, 1, 1]}}
    assert data == array[2, 100:228, 772:].tobytes()


def test_a_view_keeps_the_value_it_was_made_of():
    weights = wb.Variable(noise((2, 2)), name="w")
    view = wb.show(weights)
    weights -= 1
    snapshot = view._repr_mimebundle_()[0][MIME_TYPE]
    assert snapshot["name"] == "w"
    assert base64.b64decode(snapshot["tile"]["data"]) == noise((2, 2)).tobytes()


def test_an_output_never_serves_what_another_thread_wrote_while_it_was_made(output_of, monkeypatch):
    w = wb.Variable(wb.zeros((300, 256)))

    def write_meanwhile(_):
        w.assign(w + 1)

    monkeypatch.setattr("workbench._views.tensor.subject.variable_for", write_meanwhile)
    output = output_of(w)
    assert output.snapshot["summary"]["max"] == 0 < w.max()
    assert output.ask("tile", region=[[0, 8], [0, 8]], centre=0)[1] == [bytes(4 * 64)]


def test_looking_is_not_recorded(output_of):
    weights = wb.Variable(noise((300, 300)))
    with wb.GradientTape() as tape:
        output_of(weights)
    assert len(tape.recording.nodes) == 0


def test_show_names_the_type_it_cannot_show():
    with pytest.raises(TypeError, match=r"show: .* got set"):
        wb.show(set())


def test_the_header_tells_how_a_tensor_lies_in_its_storage(output_of):
    x = wb.ones((3, 4))
    assert output_of(x).snapshot["storage"] == {"strides": [4, 1], "nbytes": 48, "sharing": None}
    column = x.T[1]
    assert output_of(column).snapshot["storage"]["strides"] == [4]
    assert [output_of(t).snapshot["storage"]["sharing"] for t in (x, column)] == ["tensors"] * 2
    assert output_of(wb.from_dlpack(np.ones(2))).snapshot["storage"]["sharing"] == "library"
    assert output_of(wb.Variable([1.0, 2.0])).snapshot["storage"]["sharing"] is None


def test_the_picture_of_an_overview_keeps_the_proportions(output_of):
    picture = np.asarray(output_of(wb.ones((400, 900))).picture()).astype(int)
    filled = np.abs(picture - palette.ABOVE).max(axis=-1) < 16
    assert filled.sum(axis=1).max() / filled.sum(axis=0).max() == pytest.approx(9 / 4, rel=0.06)


def test_the_picture_of_a_long_vector_is_a_line_that_shows_a_nan(output_of):
    array = np.sin(np.linspace(0, 9, 100_000))
    array[77_777] = np.nan
    picture = np.asarray(output_of(wb.asarray(array)).picture()).astype(int)
    for colour in palette.BELOW, palette.NAN:
        assert np.abs(picture[: len(picture) * 3 // 4] - colour).max(axis=-1).min() < 16


@pytest.fixture
def words_of(monkeypatch):
    """Gives what is written in the picture of a tensor."""

    def words_of(tensor):
        words = []
        monkeypatch.setattr(Sheet, "text", lambda _, at, text, *style, **named: words.append(text))
        wb.show(tensor)._repr_mimebundle_()
        return [word.strip() for word in words]

    return words_of


def test_the_picture_writes_elements_in_full(words_of):
    *cells_and_legend, _, figures = words_of(wb.asarray([0.012345679, 1234567]))
    assert cells_and_legend == ["0.012345679", "1234567"] * 2
    assert figures.startswith("min 0.012345679   max 1234567")
    assert words_of(wb.asarray(0.1, wb.bfloat16))[-1] == "0.1"


@pytest.mark.parametrize(
    ("row", "legend"),
    [
        ([1, 2, np.inf], ["1", "2", "inf"]),
        ([-np.inf, 2, np.nan], ["2", "-inf", "NaN"]),
        ([True, True], ["True"]),
        ([*[0.0, 1] * 100, 1e9], ["0", ">= 1"]),
    ],
)
def test_the_legend_of_the_picture_has_only_what_is_there(words_of, row, legend):
    assert words_of(wb.asarray([row] * 20))[:-2] == legend
