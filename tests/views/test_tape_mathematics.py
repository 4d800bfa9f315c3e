"""The steps of our own ops read as in a textbook, are true, and use the names on their graph."""

import math
import re

import numpy as np
import pytest

import workbench as wb
from workbench import nn
from workbench._analysis.backward.steps import Stepper
from workbench._analysis.backward.sweeps import sweeps

SHAPES = {"a": (2, 3), "b": (2, 3), "c": (3,), "d": (2, 1), "s": (), "q": (2, 3, 4)}
PROGRAMS = """
a + c; a - d; a * d; q * c[:, None]; a / c; 2 / a; a / s; -a; a * [1.0, -2, 3]; a * wb.ones(3)
a ** 3; a ** 2; a ** 1; a ** 0; a ** -1; a ** -2; a ** 1.1; a ** -0.5; a ** b; 2 ** a; s ** 4
wb.sqrt(a); wb.reciprocal(a); wb.exp(a); wb.expm1(a); wb.log(a); wb.log1p(a); wb.log2(a)
wb.log10(a); wb.sin(a); wb.cos(a); wb.tan(a); wb.asin(a); wb.acos(a); wb.atan(a); wb.sinh(a)
wb.cosh(a); wb.tanh(a); wb.asinh(a); wb.acosh(a + 1); wb.atanh(a); wb.erf(a); abs(a - b)
wb.floor(a); wb.atan2(a, c); wb.hypot(a, d); wb.logaddexp(a, s); a % b; wb.clip(a, 0.3, 0.6)
wb.maximum(a, c); wb.minimum(a, 0.5); wb.maximum(a, a + 0); wb.where(a > b, a, c)
nn.relu(a - b); nn.sigmoid(a); nn.silu(a); nn.gelu(a); nn.softplus(a); nn.leaky_relu(a - b)
nn.softmax(a); nn.softmax(q, axis=1); nn.log_softmax(a); nn.layer_norm(a, c, c * 2)
nn.layer_norm(c, c, c); nn.rms_norm(a, c); nn.cross_entropy(a, wb.asarray([0, 2]))
nn.mse_loss(a, b); wb.tanh(s + 9); nn.sigmoid(s + 30); wb.linalg.vector_norm(a, axis=1)
a.sum(); a.sum(1); q.sum((0, 2)); q.mean(0); q.mean(-1, keepdims=True); a.var(1); a.std(); s.sum()
a.max(); q.min(1); wb.floor(q * 2).max(2) + q.max(2); a.prod(); q.prod(1); a.astype("float64")
a @ b.T; a @ c; c @ c; c @ a.T; a @ q; a[0]; q[:, 1:, ::-2]; q[..., -1]; a[[1, 1, 0]]; a[None]
a.reshape(-1); wb.concat([a, b], axis=1); wb.stack([a, b]); wb.broadcast_to(c, (2, 3))
nn.relu(a - b) ** b.max(); wb.hypot(a - a, 0); wb.atan2(a - a, 0); nn.relu(a * np.nan)
"""
CASES = PROGRAMS.strip().replace("\n", "; ").split("; ")
NAME = r"(?<![\w.])[^\W\d₀-₉ᵀ][\w.\u0302\u2032]*"
FOLDS = {"open": {}, "page": 200, "overlay": True}


def recorded(code, mode="reverse"):
    rng = np.random.default_rng(0)
    inputs = [wb.Variable(rng.uniform(0.1, 0.9, x), name=name) for name, x in SHAPES.items()]
    scope = {"wb": wb, "nn": nn, "np": np}
    exec(f"def f({', '.join(SHAPES)}):\n y = {code}\n return y", scope)
    if mode == "forward":
        with wb.record() as recording:
            wb.jvp(scope["f"], inputs, [wb.asarray(rng.normal(size=x.shape)) for x in inputs])
        return recording
    with wb.GradientTape() as tape:
        y = scope["f"](*inputs)
    tape.gradient(y, inputs, wb.asarray(rng.normal(size=y.shape), y.dtype))
    return tape.recording


def steps_of(recording, mode="reverse"):
    stepper = Stepper(recording, sweeps(recording)[mode][-1])
    return [(stepper, stepper.derivation(number)) for number in range(len(stepper.sweep.nodes))]


class Zeros:
    """What `zeros.at[key].add(x)` means."""

    def __init__(self, shape, key=None):
        self.at, self.array, self.key = self, np.zeros(shape), key

    def __getitem__(self, key):
        return Zeros(self.array.shape, key)

    def add(self, x):
        np.add.at(self.array, self.key, x)
        return self.array

    set = add


def work_out(formula, note, symbols, shape):
    """From its text alone, as a reader with a calculator would."""
    scope = {name: getattr(np, name) for name in dir(np) if name.islower()} | {
        "zeros": Zeros(shape),
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "Φ": np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2),
        "φ": lambda x: np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi),
        "π": math.pi,
        "NaN": math.nan,
        "concat": lambda *parts, axis: np.concatenate(parts, axis),
        "permute_dims": lambda x, axes: np.transpose(x, axes),
        "symbols": symbols,
    }
    if "Each mean is over axis −1" in note:
        scope["mean"] = lambda x: x.mean(-1, keepdims=True)
    symbols |= {name[:-1]: x.mT for name, x in symbols.items() if name.endswith("ᵀ")}
    signs = {"·": "*", "−": "-", "^": "**", "ᵀ": " .mT", " = ": " == ", "≤": "<=", "≥": ">="}
    signs |= {" and ": " & ", " or ": " | "}

    def value(text):
        lowered = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
        text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda x: f" ** ({x[0].translate(lowered)})", text)
        text = re.sub(r"(?<![\w.])(\d[\d.]*)(?=[a-df-z])", r"\1 * ", text)
        for sign, python in signs.items():
            text = text.replace(sign, python)
        text = re.sub(NAME, lambda x: f"symbols[{x[0]!r}]" if x[0] in symbols else x[0], text)
        with np.errstate(all="ignore"):
            return eval(text, scope)

    if defined := re.match(r"Here (.*?)\. ", note):
        for definition in defined[1].split("; "):
            symbol, meaning = definition.split(" = ", 1)
            symbols[symbol] = value(meaning)
    return value(formula)


@pytest.mark.parametrize("mode", ["reverse", "forward"])
@pytest.mark.parametrize("code", CASES)
def test_a_formula_gives_the_derivative_that_was_computed(code, mode):
    checked = 0
    for stepper, step in steps_of(recorded(code, mode), mode):
        shown = [*step["incoming"], *step["saved"]]
        symbols = {x["symbol"]: stepper.tensor(x["key"]).numpy() for x in shown}
        for outgoing in step["outgoing"]:
            term = stepper.tensor(outgoing["quantity"]["key"]).numpy()
            for text in filter(None, (outgoing["formula"], outgoing["worked"])):
                found = work_out(text, outgoing.get("note", ""), symbols, term.shape)
                found = np.broadcast_to(found, term.shape)
                np.testing.assert_allclose(found, term, 1e-7, 1e-14, err_msg=text)
                checked += 1
    assert checked


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("a ** 3", "y = a³; g · 3a²"),
        ("a ** -2", "y = a⁻²; −g · 2a⁻³"),
        ("a ** 1.1", "y = a ^ 1.1; g · 1.1 · a ^ 0.1"),
        ("a ** b", "y = a ^ b; g · b · a ^ (b − 1); g · y · log(a)"),
        ("a / c", "y = a / c; g / c; −sum(g · a / c², axis=0)"),
        ("a * wb.asarray([1.0, -2, 3], 'float64')", "y = a · [1, −2, 3]; g · [1, −2, 3]"),
        ("a * wb.full((), 2.5, 'float64')", "y = a · 2.5; g · 2.5"),
        ("nn.relu(a)", "y = relu(a); g · (a > 0)"),
        ("wb.tanh(s)", "y = tanh(s); g · (1 − y²)"),
        ("wb.maximum(a, b)", "y = maximum(a, b); g · (a > b); g · (b > a)"),
        ("a.mean()", "y = mean(a); g / 6"),
        ("a.max(1)", "y = max(a, axis=1); g[:, None] · (a = y[:, None])"),
        ("a @ c", "y = a @ c; outer(g, c); aᵀ @ g"),
        ("wb.cumulative_sum(c)", "y = cumsum(c, axis=0); cumsum(g[::−1], axis=0)[::−1]"),
        ("a[:, 1:]", "y = a[:, 1:]; zeros.at[:, 1:].set(g)"),
    ],
)
def test_it_is_written_as_in_a_textbook(code, lines):
    [(_, step)] = steps_of(recorded(code))
    call = re.sub(r"^\S+ =", "y =", step["call"])
    written = "; ".join([call, *(x["formula"] for x in step["outgoing"])])
    assert written.replace(step["results"][0]["symbol"], "y") == lines


def test_a_worked_formula_shows_every_number():
    a, b = wb.Variable(1.0, name="a"), wb.Variable(-2.0, name="b")
    with wb.GradientTape() as tape:
        y = b**3 * a
    tape.gradient(y, [a, b])
    worked = [x["worked"] for _, step in steps_of(tape.recording) for x in step["outgoing"]]
    assert worked == ["1 · 1", "1 · (−8)", "1 · 3 · (−2)²"]


def ours():
    model = nn.Sequential(nn.Embedding(5, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.Linear(4, 5))
    unnamed, watched = wb.Variable(wb.ones(5)), wb.ones((2, 3, 5))
    with wb.GradientTape() as tape:
        tape.watch(watched)
        h = model(wb.asarray([[0, 1, 2], [2, 3, 4]]))
        for _ in range(8):
            h = wb.tanh(h * unnamed) + watched * wb.arange(5)
            h = h + wb.sin(h)
        first, _ = wb.unstack(h)
        loss = nn.cross_entropy(first, wb.asarray([0, 1, 2]))
    tape.gradient(loss, [unnamed, watched, model.parameters()])
    return tape.recording


def pytorchs():
    torch = pytest.importorskip("torch")
    layer = torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    images = torch.nn.Sequential(
        torch.nn.Conv2d(1, 2, 2),
        torch.nn.BatchNorm2d(2),
        torch.nn.MaxPool2d(2),
        torch.nn.Flatten(2),
    )
    with wb.record() as recording:
        h = layer(images(torch.randn(2, 1, 5, 5))).relu_()
        loss = torch.nn.functional.cross_entropy(h.unbind(1)[1] ** 3, torch.tensor([0, 1]))
        loss.backward()
    return recording


def names_in(step):
    """Those of the program's values."""
    said = [x["symbol"] for x in (*step["results"], *step["saved"])]
    said += [x["quantity"]["symbol"].removeprefix("∂L/∂") for x in step["outgoing"]]
    call = re.sub(r"\w+=(\(.*?\)|[^,)]+)|\w+(?=\()|\.at\b|\.(set|add)", "", step["call"])
    said += re.findall(NAME, re.sub("[⁻⁰¹²³⁴-⁹]", "", call))
    words = {"None", "inf", "NaN", "and", "or", "float32", "float64"}
    return {name.rstrip("ᵀ") for name in said} - words


def names_on(graph):
    boxes = [each for box in graph["boxes"] for each in (box, *box.get("members", ()))]
    texts = [box.get("name", "") for box in boxes]
    texts += [box["label"] for box in boxes if box["kind"] not in ("op", "composed")]
    names = {name.rstrip("ᵀ") for text in texts for name in re.split(", | = ", text)}
    paths = (name.split(".") for name in names)
    return {".".join(path[start:]) for path in paths for start in range(len(path))}


@pytest.mark.parametrize("program", [*CASES[::3], ours, pytorchs])
def test_every_name_in_a_step_is_on_the_graph(program, output_of):
    recording = recorded(program) if isinstance(program, str) else program()
    output = output_of(recording, "tape")
    steps = steps_of(recording)
    assert steps
    for number, (stepper, step) in enumerate(steps):
        args = {"folds": FOLDS, "node": stepper.node(number).index}
        graph = output.ask("graph", method="unfold", args=args)[0]["result"]["graph"]
        assert names_in(step) - names_on(graph) == set(), step["call"]
