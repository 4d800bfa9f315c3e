"""Each formula of the tape view, worked out from its text, gives the term that PyTorch found."""

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
F = torch.nn.functional

from board import work_out  # noqa: E402
from tape_steps import Steps, told  # noqa: E402

SHAPES = {
    **{"x": (4, 6), "z": (4, 6), "w": (6, 3), "W": (3, 6), "b": (3,), "r": (6,), "s": ()},
    **{"image": (2, 4, 8, 7), "kernel": (6, 4, 3, 3), "grouped": (4, 2, 3, 3), "c": (4,)},
    **{"line": (2, 4, 9), "taps": (3, 4, 2), "q": (2, 3, 5, 4), "k": (2, 3, 5, 4)},
    "v": (2, 3, 5, 4),
}
TRUE = """
x + z; x + r; x - s; 3 - x; x.add(z, alpha=2); x.sub(z, alpha=-0.5); -x; x * z; x * x; x * 2
x * r[None]; x / z; 1 / x; x / -4; x ** 2; x ** 3; x.abs() ** z; 2 ** x; x.abs().sqrt()
x.abs().rsqrt(); x.exp(); x.abs().log(); x.abs().log1p(); x.sin(); x.cos(); x.atan(); x.erf()
x @ w; x @ r; r @ r; q @ k.mT; torch.addmm(b, x, w); torch.addmm(b, x, w, beta=2, alpha=3)
F.linear(x, W, b); F.linear(x, W); F.linear(x[None], W, b); torch.baddbmm(s, q[0], k[0].mT)
x.tanh(); x.sigmoid(); x.relu(); (x * 1).relu_(); F.relu6(x * 9); F.hardtanh(x, -0.5, 0.25)
F.leaky_relu(x, 0.2); F.leaky_relu(x * 1, inplace=True); F.elu(x, 0.5); F.elu_(x * 1, 2); F.selu(x)
F.celu(x, 2); F.gelu(x); F.gelu(x, approximate="tanh"); F.silu(x); F.softplus(x, 2, 1)
F.logsigmoid(x); F.hardsigmoid(x * 4); F.threshold(x, 0.5, 7); F.dropout(x)
torch.native_dropout(x, 0.25, True)[0]; x.softmax(0); x.log_softmax(-1); x.logsumexp(1)
F.cross_entropy(x, t); F.cross_entropy(x, t, reduction="sum"); F.cross_entropy(x, t, ignore_index=5)
F.cross_entropy(x, t, r.detach().abs()); F.cross_entropy(x, t, r.detach(), reduction="none")
F.cross_entropy(x, t, label_smoothing=0.1); F.nll_loss(r, t[0]); F.cross_entropy(x, z.softmax(1))
F.mse_loss(x, z); F.mse_loss(x, z, reduction="sum"); F.mse_loss(x, z, reduction="none")
F.l1_loss(x, z); F.huber_loss(x, z, delta=0.5); F.smooth_l1_loss(x, z, beta=2.0)
F.binary_cross_entropy(x.sigmoid(), z.detach().sigmoid()); F.binary_cross_entropy_with_logits(x, z)
F.binary_cross_entropy(x.sigmoid(), z.detach().sigmoid(), r.detach(), reduction="sum")
F.layer_norm(x, [6]); F.layer_norm(x, [6], r, r * 2); F.layer_norm(x, [6], None, r)
F.layer_norm(x, [6], r.detach()); F.layer_norm(x, [4, 6], z); F.layer_norm(q, [4], c, c * 2)
F.layer_norm(x.detach(), [6], r); F.rms_norm(x, [6], r)
F.batch_norm(image, None, None, c, c * 2, training=True); F.batch_norm(x, None, None, training=True)
F.batch_norm(image, c.detach() * 3, c.detach().exp(), c, c * 2)
F.batch_norm(image, c.detach() * 3, c.detach().exp(), c, c * 2, training=True)
F.embedding(t, w); F.embedding(t.view(2, 2), w); F.embedding(t, w, padding_idx=5)
F.conv2d(image, kernel, r); F.conv2d(image, kernel, stride=2, padding=1)
F.conv2d(image, grouped, stride=(3, 1), dilation=2, groups=2); F.conv1d(line, taps, b, stride=2)
F.conv_transpose2d(image, grouped, stride=2, padding=1, output_padding=1)
F.scaled_dot_product_attention(q, k, v); F.scaled_dot_product_attention(q, k, v, is_causal=True)
F.scaled_dot_product_attention(q, k, v, (q @ k.mT).detach(), scale=0.3)
x.sum(); x.sum(1); x.sum(0, keepdim=True); x.mean(); q.mean((1, -1)); x.var(1); x.std(); x.norm()
x.max(); x.max(1).values; x.amax(0); x.cumsum(1); x.tril(); x.flip(0); x.repeat(2, 1)
x.view(2, 12); x.T; q.transpose(1, 2); q.permute(0, 2, 3, 1); q.permute(0, 1, 3, 2); r.expand(2, 6)
x[None].squeeze(0); x.clone(); x.float(); torch.cat([x, z], 1); torch.stack([x, z])
x.split(3, 1)[1]
x.unbind()[1]; w[t]; x.gather(1, t[:, None]); w.index_select(0, t); x.clamp(-1, 0.5); x.clamp(max=0)
x.masked_fill(z > 0, -2); torch.where(z > 0, x, r); torch.maximum(x, r); (x * 1).mul_(z).add_(x)
x ** 4; x ** -2; x ** 1; x.abs() ** 1.1; x.abs() ** -0.5; (x * 1).pow_(3); x.reciprocal(); x.tan()
x.tanh().asin(); x.tanh().acos(); x.tanh().atanh(); x.asinh(); (x.abs() + 1).acosh(); x.exp2()
x.abs().log2(); x.abs().log10(); x.expm1(); torch.atan2(x, r); torch.hypot(x, z[:, :1]); x.prod(1)
torch.logaddexp(x, s); torch.minimum(x, z); torch.maximum(x.relu(), z.relu()); x.relu().amin(1)
x.norm(dim=1); x.norm(p=3); x.std(0, correction=0); q.var((0, 2), keepdim=True); q * c[None, None]
x.relu() ** z.abs().add(1); x.div(z, rounding_mode=None)
"""
IN_WORDS = """
x[1]; x[:, 2:4]; F.max_pool2d(image, 2); F.avg_pool2d(image, 2); F.adaptive_avg_pool2d(image, 2)
F.group_norm(image, 2, c); F.interpolate(image, scale_factor=2); F.pad(line, (1, 1), "reflect")
F.embedding(t, w, scale_grad_by_freq=True)
F.scaled_dot_product_attention(q, k[:, :1], v[:, :1], enable_gqa=True)
"""


def cases(text):
    return text.strip().replace("\n", "; ").split("; ")


def stepped(code):
    torch.manual_seed(0)
    names = {
        name: torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for name, shape in SHAPES.items()
    }
    names |= {"t": torch.tensor([5, 0, 5, 2]), "torch": torch, "F": F, "wb": wb}
    exec(f"with wb.record() as recording: y = {code}; y.backward(torch.randn_like(y))", names)
    return Steps(names["recording"])


@pytest.mark.parametrize("code", cases(TRUE))
def test_the_formulas_are_true(code):
    steps = stepped(code)
    checked = 0
    for step in steps:
        if step["op"] in ("aten.select", "aten.slice"):  # These are told in words.
            continue
        for outgoing in step["outgoing"]:
            term, note = steps.term(outgoing), outgoing.get("note", "")
            found = work_out(outgoing["formula"], note, steps.symbols(step), torch.zeros_like(term))
            if "same for all" in note:
                found = found.expand(term.shape)
            # PyTorch's hardsigmoid has its 1/6 in single precision.
            torch.testing.assert_close(found, term, rtol=1e-7, atol=1e-12, msg=str(told(step)))
            checked += 1
    assert checked


@pytest.mark.parametrize("code", cases(IN_WORDS))
def test_a_kernel_with_no_short_formula_is_named_and_described(code):
    outgoing = stepped(code)[0]["outgoing"][0]
    assert "_backward(g" in outgoing["formula"]
    assert "gradient" in outgoing["note"]


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("torch.addmm(b, x, w)", "y = x @ w + b; b = sum(g, dim=0); x = g @ wᵀ; w = xᵀ @ g"),
        ("F.linear(x, W)", "y = x @ Wᵀ; x = g @ W; Wᵀ = xᵀ @ g"),
        ("x.tanh()", "y = tanh(x); x = g · (1 − y²)"),
        ("x.relu()", "y = relu(x); x = g · (y > 0)"),
        ("x.sigmoid()", "y = sigmoid(x); x = g · y · (1 − y)"),
        ("F.gelu(x)", "y = gelu(x); x = g · (Φ(x) + x · φ(x))"),
        ("x.softmax(1)", "y = softmax(x, dim=1); x = y · (g − sum(g · y, dim=1, keepdim=True))"),
        ("x ** 2", "y = x²; x = g · 2x"),
        ("x ** 3", "y = x³; x = g · 3x²"),
        ("x / z", "y = x / z; x = g / z; z = −g · x / z²"),
        ("x.cos()", "y = cos(x); x = −g · sin(x)"),
        ("x.max()", "y = max(x); x = g · (x = y)"),
        ("x.std()", "y = std(x); x = g · (x − mean(x)) / (23 · y)"),
        ("x.clamp(max=0)", "y = clamp(x, max=0); x = where(x ≤ 0, g, 0)"),
        ("x.mean()", "y = mean(x); x = g / 24"),
        ("x.view(24)", "y = reshape(x, (24,)); x = reshape(g, (4, 6))"),
        (
            "F.mse_loss(x, z)",
            "y = mse_loss(x, z); x = g · 2 · (x − z) / 24; z = g · 2 · (z − x) / 24",
        ),
    ],
)
def test_they_are_written_as_on_a_board(code, lines):
    assert "; ".join(told(stepped(code)[0])).replace("∂L/∂", "") == lines


def test_an_op_is_defined_where_its_call_does_not_say_it_all():
    assert stepped("(x * 1).relu_()")[0]["definition"] == "relu(x) = max(x, 0)"
    assert stepped("x @ w")[0]["definition"] is None
