"""Names, labels, images, attention and overlays, on the kernel's side."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import workbench as wb
from workbench._analysis.tensor.recognition import NORMALISATIONS
from workbench._views.base import palette, registry
from workbench._views.base.drawing import Sheet
from workbench._views.base.protocol import MIME_TYPE
from workbench._views.tensor import view
from workbench._views.tensor.picture import LACKING

PHOTO = load_sample_images().images[0][100:324, 100:324]
UNIT = (PHOTO / 255).astype(np.float32)
CHW = UNIT.transpose(2, 0, 1)
TOKENS = ["The", " cat", " sat", "\n", "<b>"]


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def softmax(*shape):
    weights = np.exp(2 * normal(*shape))
    return weights / weights.sum(axis=-1, keepdims=True)


def normalised(known):
    return ((UNIT - known.mean) / known.std).astype(np.float32).transpose(2, 0, 1)


def bundle(x, **options):
    text = json.dumps(wb.show(x, **options)._repr_mimebundle_()[0], allow_nan=False)
    assert len(text) <= 100_000
    return json.loads(text)


def snapshot(x, **options):
    return json.loads(json.dumps(wb.show(x, **options)._snapshot()))


def layout(made):
    """The mode, and the initial of each axis's role, with a capital for channels."""
    frame = made.get("presentation", {}).get("frame")
    roles = frame and "".join("C" if role == "channels" else role[0] for role in frame["roles"])
    return frame and f"{frame['mode']} {roles}"


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")).astype(int)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (PHOTO, "image rcC"),
        (CHW, "image Crc"),
        (CHW[None] * 2, "image sCrc"),
        (PHOTO.astype(np.int64), "image rcC"),
        (np.dstack([UNIT, np.ones((224, 224), np.float32)]), "image rcC"),
        (np.stack([normalised(NORMALISATIONS[0])] * 3), "image fCrc"),
        (np.stack([PHOTO[:32, :32]] * 4), "image frcC"),
        (np.random.default_rng(0).random((8, 3, 32, 32)), "image fCrc"),
        (CHW[:, None], "image fsrc"),
        (np.stack([PHOTO[..., :1]] * 4), "image frcs"),
        (np.concatenate([CHW, CHW])[:, None], "image fsrc"),
        (PHOTO[..., 0], "image rc"),
        (softmax(2, 12, 9, 9), "map sfrc"),
        (softmax(3, 32, 32), "map frc"),
        (softmax(1, 4, 5, 9), "map sfrc"),
        (softmax(6, 1, 9, 9), "map fsrc"),
        (normal(3, 64, 64), None),
        (normal(8, 32, 32, 3), None),
        (normal(64, 64, 3, 3), None),
        (normal(1000, 3), None),
        (np.maximum(normal(2, 3, 32, 32), 0), None),
        (np.random.default_rng(0).random((4, 64, 64)), None),
        (np.arange(3 * 32 * 32).reshape(3, 32, 32), None),
        (np.ones((3, 32, 32)), None),
        (np.tril(np.ones((2, 1, 32, 32))), None),
        (softmax(4, 16, 100), None),
        (softmax(2, 32, 32, 10), None),
        (softmax(2, 4, 9, 9).swapaxes(2, 3), None),
        (UNIT[..., 0], None),
    ],
)
def test_what_opens_as_an_image_or_as_heads(array, expected):
    assert layout(snapshot(array)) == expected
    assert layout(view.snapshot(wb.asarray(array), tile_bytes=1000)) == expected


@pytest.mark.parametrize("known", NORMALISATIONS, ids=lambda known: known.name)
def test_a_normalised_photograph_gets_its_colours_back(known):
    made = bundle(normalised(known))[MIME_TYPE]
    assert made["pixel_range"]["normalisation"] == known.name
    assert np.abs(decoded(made["preview"]["data"]) - PHOTO).mean() < 8
    under = snapshot(normal(7, 7), over=normalised(known)[None])["presentation"]["over"]
    assert np.abs(decoded(under["data"]) - PHOTO).mean() < 8


@pytest.mark.parametrize("dtype", [wb.float16, wb.bfloat16])
@pytest.mark.parametrize("known", NORMALISATIONS, ids=lambda known: known.name)
def test_a_normalisation_is_told_in_half_precision(known, dtype):
    made = snapshot(wb.asarray(normalised(known)).astype(dtype))
    assert made["pixel_range"]["normalisation"] == known.name


def test_one_channel_of_a_small_batch_is_not_taken_for_colours():
    assert layout(snapshot(np.stack([CHW] * 3), slices={1: 0})) == "image fsrc"


def test_small_square_filters_are_not_taken_for_channels():
    assert layout(snapshot(normal(8, 3, 3), mode="image")) == "image frc"
    assert layout(snapshot(normal(64, 3, 3, 3), mode="image")) == "image fCrc"


def test_pytorch_tensors_are_recognised_and_serve_as_labels_and_pictures():
    torch = pytest.importorskip("torch")
    weights = torch.from_numpy(softmax(1, 2, 5, 5)).bfloat16().requires_grad_()
    made = snapshot(weights, labels=torch.arange(5), over=torch.from_numpy(CHW))["presentation"]
    assert made["axes"] == ["batch", "head", "query", "key"]
    assert made["labels"] == [None, None, *[{"start": 0, "texts": list("01234")}] * 2]


@pytest.mark.parametrize("picture", [PHOTO, wb.asarray(CHW), Image.fromarray(PHOTO)])
def test_a_map_lies_over_any_picture(picture):
    patches = np.zeros((7, 7))
    patches[0, 0] = 1
    data = bundle(patches, over=picture, opacity=0)
    over = data[MIME_TYPE]["presentation"]["over"]
    assert (over["width"], over["height"], over["opacity"]) == (224, 224, 0)
    assert np.abs(decoded(over["data"]) - PHOTO).mean() < 8
    covered = decoded(bundle(patches, over=picture, opacity=1)["image/png"])
    counts = [
        (np.abs(x - palette.ABOVE).max(-1) < 16).sum()
        for x in (covered, decoded(data["image/png"]))
    ]
    assert counts[0] > covered.size / 3 / 100 > counts[1]


PRIMARIES = np.broadcast_to(np.eye(3, dtype=np.uint8)[:, None, None] * 255, (3, 16, 16, 3))


@pytest.mark.parametrize("pictures", [PRIMARIES, [*map(Image.fromarray, PRIMARIES)]])
@pytest.mark.parametrize(
    ("shape", "options", "seen"),
    [
        ((3, 4, 4), {}, [0, 1, 2]),
        ((3, 4, 4), {"slices": {0: slice(2, 0, -1)}}, [2, 1]),
        ((1, 3, 3, 4, 4), {"at": {1: 1}}, [1]),
    ],
)
def test_each_map_of_a_batch_lies_over_its_own_picture(pictures, shape, options, seen):
    still = decoded(bundle(np.zeros(shape), over=pictures, opacity=0, **options)["image/png"])
    places = [np.argwhere(np.abs(still - x[0, 0]).max(-1) < 16) for x in PRIMARIES]
    lefts = {i: found[:, 1].min() for i, found in enumerate(places) if len(found)}
    assert sorted(lefts, key=lefts.get) == seen


def test_a_full_batch_of_pictures_fits_an_output():
    labels = {0: ["語" * 40] * 32}
    bundle(normal(32, 12, 14, 14), over=np.stack([CHW] * 32), labels=labels)


@pytest.mark.parametrize("count", [1, 3000])
def test_a_nan_in_a_large_image_stays_visible(count):
    image = np.tile(CHW, (1, 5, 5))
    image[1, 700, 500] = np.nan
    image[2, :, :200].flat[: 70 * (count - 1) : 70] = np.inf
    preview = bundle(image)[MIME_TYPE]["preview"]
    pixels, (_, down, across) = decoded(preview["data"]), preview["step"]
    place = 700 // down, 500 // across
    if count == 1:
        assert preview["nonfinite"] == {"NaN": [np.ravel_multi_index(place, pixels.shape[:2])]}
    else:
        assert (set(preview["nonfinite"]), tuple(pixels[place])) == ({"NaN", "inf"}, palette.NAN)


def test_an_overview_saves_the_frame_that_it_opens_on():
    x = normal(5, 6, 200, 200)
    chosen = {
        "facets": 0,
        "at": {1: 4},
        "slices": {0: slice(1, 3)},
        "zoom": {2: (10, 30), 3: (0, 9)},
    }
    preview = bundle(x, **chosen)[MIME_TYPE]["preview"]
    assert base64.b64decode(preview["data"]) == x[1:3, 4, 10:30, :9].tobytes()
    counted = bundle(x, mode="histogram", at={0: 2})[MIME_TYPE]["preview"]
    assert counted["counts"] == np.histogram(x[2], [-np.inf, *counted["edges"], np.inf])[0].tolist()


@pytest.mark.parametrize("compare", [False, True])
def test_everything_at_once_fits_an_output(compare):
    x, words = softmax(12, 300, 300), ["語" * 60] * 300
    picture = np.random.default_rng(0).integers(256, size=(900, 900, 3), dtype=np.uint8)
    for mode in "map", "image":
        made = bundle(
            x,
            compare=x[::-1] if compare else None,
            axes=("head", "query", "key"),
            labels={"query": words, "key": words},
            facets="head",
            mode=mode,
            over=picture,
            title="語" * 200,
        )[MIME_TYPE]
        assert layout(made) == f"{mode} frc"


def test_the_kernel_has_the_labels_that_an_output_has_no_room_for():
    words = [f"word {i}" for i in range(50_000)]
    shown = wb.show(wb.zeros(50_000), labels=words, zoom={0: (40_000, 40_010)})
    words[7] = "changed"
    made = shown._repr_mimebundle_()[0][MIME_TYPE]
    [saved] = made["presentation"]["labels"]
    assert (saved["start"], saved["texts"][:10]) == (40_000, words[40_000:40_010])
    reply = registry.respond({"view": made["id"], "method": "labels", "args": {}}).data
    assert reply["result"]["labels"][0][7] == "word 7"


@pytest.fixture
def words(monkeypatch):
    """Those that pictures are given to write."""
    words = []
    for method in "text", "upright":
        monkeypatch.setattr(Sheet, method, lambda _, at, text, *a, **k: words.append(text.strip()))
    return words


def test_a_picture_says_which_labels_it_cannot_draw(words):
    bundle(np.zeros((5, 1), int), labels=["猫", "", "Привет", "für?", " "], title="注意 1")
    assert words[5:10] == ["#0", "", "#2", "fur?", "_"]
    assert {"?? 1", LACKING} <= set(words)
    words.clear()
    bundle(np.zeros((5, 1), int), labels=["Ġa", *TOKENS[1:]])
    assert LACKING not in words


def test_a_dict_of_names_by_index_serves_as_labels():
    names = {2: "c", 0: "a", 1: "b"}
    for labels in names, {1: names}:
        made = snapshot(wb.zeros((1, 3)), labels=labels)["presentation"]
        assert made["labels"] == [None, {"start": 0, "texts": ["a", "b", "c"]}]
    with pytest.raises(TypeError, match="are a list, not str"):
        wb.show(wb.zeros(3), labels={0: "abc"})


def test_spaces_show_as_labels_and_joiners_only_by_themselves():
    word = "a\N{ZERO WIDTH NON-JOINER}b"
    [saved] = snapshot(wb.zeros(3), labels=["  ", word, word[1]])["presentation"]["labels"]
    assert saved["texts"] == ["␣␣", word, "\\u200c"]


def test_a_comparisons_picture_has_both_tensors_on_one_scale(words):
    a, b = np.array([[1, 2]]), np.array([[5, 9]])
    bundle(a, compare=b, title="Both")
    numbers = [word for word in words if word.lstrip("-").isdigit()]
    assert " ".join(numbers) == "1 2 1 9 5 9 1 9 -4 -7 -7 -4"  # Each is followed by its legend.
    assert words.count("Both") == 1
    words.clear()
    bundle(normal(12, 12), compare=normal(12, 12))
    assert len(words) < 30  # Three grids of numbers would have to shrink until none could be read.


def test_the_picture_honours_the_call(words):
    x = np.arange(120).reshape(2, 3, 4, 5)
    bundle(
        x,
        title="Layer 3",
        axes=("batch", "head", "query", "key"),
        labels={"key": TOKENS},
        facets="head",
        rows="key",
        at={"batch": 1},
        slices={"query": slice(None, None, -3)},
        scale="log",
    )
    numbers = [str(n) for n in x[1, 0, ::-3].T.ravel()]
    assert words[:16] == ["head 0", *numbers, "The", "cat", "sat", "\\n", "<b>"]
    assert {"head 2", "Layer 3", "log scale"} <= set(words)
    assert words[-1] == "Showing [1, :, 3::-3, :].  Rows: key.  Columns: query."


def test_the_users_expressions_are_kept_only_where_they_would_mean_the_same(shell):
    def code(cell):
        shell.run_cell(cell, store_history=True).raise_error()
        return shell.user_ns["view"]._snapshot().get("presentation", {}).get("code")

    shell.run_cell("a, names = wb.ones((2, 2, 2)), ['x', 'y']")
    assert code("view = wb.show(a[0], labels=names)") == {"obj": "a[0]", "labels": "names"}
    assert code("for i in range(2):\n    view = wb.show(a[i], labels=names)") is None
    assert code("def f(b): return wb.show(b)\nview = f(a)") == {"obj": "a"}


def test_a_title_reaches_a_tree_and_options_reach_a_nest_of_numbers():
    assert snapshot({"w": wb.ones(2)}, title="Weights")["root"]["name"] == "Weights"
    assert layout(snapshot([1, 2, 3], mode="line")) == "line sc"
    with pytest.raises(TypeError, match="show: facets= is for a tensor or an array, not a dict"):
        wb.show({"w": wb.ones(2)}, title="Weights", facets=0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"axes": ("a", "b")}, "axes has 2 names, but the shape .* has 3 axes"),
        ({"axes": "abc"}, "axes is a tuple"),
        ({"axes": ("a", "a", "b")}, "two axes are named 'a'"),
        ({"axes": ("a", "b", 3)}, "name of an axis must be a string"),
        ({"facets": "head"}, "facets names the axis 'head', but name the axes"),
        ({"axes": ("a", "b", "c"), "labels": {"d": []}}, "the axes are 'a', 'b', 'c'"),
        ({"labels": {1: TOKENS[:4]}}, "axis 1 has the size 5, but there are 4 labels"),
        ({"labels": {1: "abcde"}}, "are a list, not str"),
        ({"labels": {1: TOKENS, -2: TOKENS}}, "names axis 1 twice"),
        ({"labels": range(7)}, "7 labels fit no axis"),
        ({"labels": range(10**12)}, "may have 262,144 labels"),
        ({"mode": "photo"}, "the mode is 'map', 'image', 'line' or 'histogram', not 'photo'"),
        ({"scale": 2}, "the scale is 'diverging'"),
        ({"rows": 3}, "rows names axis 3, but the shape is"),
        ({"rows": 1.5}, "the name or the number of an axis, not 1.5"),
        ({"rows": 0, "facets": 0}, "axis 0 cannot be both facets and rows"),
        ({"channels": 0}, "1, 3 or 4 channels, but axis 0 has the size 2"),
        ({"mode": "line", "rows": 1}, "has no rows"),
        ({"at": {0: 2}}, "the index 2 for axis 0, of size 2"),
        ({"at": {1: 0}}, "axis 1 is the rows"),
        ({"at": [0]}, "at is a dict by axis"),
        ({"slices": {1: slice(3, 3)}}, "takes nothing from axis 1"),
        ({"zoom": {1: (9, 12)}}, "from 9 to 12 is not within axis 1"),
        ({"title": "x" * 201}, "the title may have 200 characters"),
        ({"over": "cat.png"}, "a tensor, an array or a PIL image, not str"),
        ({"over": np.stack([CHW] * 3)}, "over has 3 pictures, but the shape"),
        ({"over": [PHOTO] * 33}, "up to 32 pictures, not 33"),
        ({"over": PHOTO[:16, :16, :2]}, "over takes a picture or a batch of them"),
        ({"over": [PHOTO] * 2, "rows": 0}, "axis 0 has its own picture"),
        ({"over": UNIT * np.nan}, "has a NaN or an infinity at"),
        ({"over": PHOTO, "mode": "histogram"}, "a histogram cannot lie over a picture"),
        ({"over": PHOTO, "opacity": 2}, "from 0 to 1, not 2"),
        ({"opacity": 0.5}, "it needs over="),
    ],
)
def test_a_bad_option_is_refused_at_once_with_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError, IndexError), match=f"^show: .*{cause}"):
        wb.show(wb.ones((2, 5, 6)), **options)
