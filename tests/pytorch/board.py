"""Works out a step's formulas from their text alone, as a reader with a calculator would."""

import ast
import math
import re

import torch
import torch.nn.functional as F

_SIGNS = {
    **{"·": "*", "−": "-", "^": "**", "ᵀ": ".mT"},
    **{" = ": " == ", "≠": "!=", "≤": "<=", "≥": ">="},
}
_NAME = r"(?<![\w.])(?:[^\W\dᵀ]|…)(?:[^\Wᵀ]|[.\u0302\u2032₀-₉])*"


def as_python_powers(text):
    """Such as `3 * a ** (2)` for 3a²."""
    lowered = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda power: f" ** ({power[0].translate(lowered)})", text)
    return re.sub(r"(?<![\w.])(\d[\d.]*)(?=[a-df-zA-Z])", r"\1 * ", text)


class _Elementwise(ast.NodeTransformer):
    """`and`, `or` and `a < x < b` mean what they do for numbers, element by element."""

    def visit_BoolOp(self, node):
        left, right = map(self.visit, node.values)
        return ast.BinOp(left, ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr(), right)

    def visit_Compare(self, node):
        if len(self.generic_visit(node).ops) == 1:
            return node
        low, (x, high), (first, second) = node.left, node.comparators, node.ops
        sides = ast.Compare(low, [first], [x]), ast.Compare(x, [second], [high])
        return ast.BinOp(sides[0], ast.BitAnd(), sides[1])


def _tensor(x):
    return x if torch.is_tensor(x) else torch.tensor(x, dtype=torch.float64)


def _functions(note, like):
    """`like` is the value whose gradient is wanted. It gives the sizes that a reader would know."""

    def into_zeros(function):
        return lambda base, *rest, **settings: function(base + 0 * like, *rest, **settings)

    def mean(x, **settings):
        over = re.search(r"Each mean is over dim (.*?)\.", note)
        return x.mean(ast.literal_eval(over[1]), keepdim=True) if over else x.mean(**settings)

    def one_hot(indices):
        count = like.shape[0 if "table" in note else -1]
        blank = re.search(r"all 0 where the \w+ is (.*?)\.", note)
        rows = indices.unsqueeze(-1) == torch.arange(count)
        is_blank = indices == int(blank[1].replace("−", "-")) if blank else indices < 0
        return (rows & ~is_blank.unsqueeze(-1)).double()

    def causal(x):
        return x.masked_fill(torch.ones(x.shape[-2:]).triu(1).bool(), -math.inf)

    def to_weight(rank):
        function = getattr(torch.nn.grad, f"conv{rank}d_weight")
        return lambda x, g, **settings: function(x, like.shape, g, **settings)

    def to(x, *targets):
        return x.to(targets[-1])

    def joined(function):
        def join(*parts, dim=0):
            whole = next(x for x in parts if torch.is_tensor(x))
            return function([x if torch.is_tensor(x) else 0 * whole for x in parts], dim)

        return join

    return {
        **{name: getattr(torch, name) for name in dir(torch) if name.islower()},
        **{name: getattr(F, name) for name in dir(F) if name.startswith("conv")},
        **{f"conv{rank}d_weight": to_weight(rank) for rank in (1, 2, 3)},
        "index_add": into_zeros(lambda base, index, x, dim: base.index_add(dim, index, x)),
        "scatter": into_zeros(lambda base, index, x, dim: base.scatter(dim, index, x)),
        "scatter_add": into_zeros(lambda base, index, x, dim: base.scatter_add(dim, index, x)),
        "index_put": into_zeros(lambda base, i, x, **settings: base.index_put((i,), x, **settings)),
        "slice": torch.ops.aten.slice,
        "expand": torch.Tensor.expand,
        "to": to,
        "where": lambda condition, x, y: torch.where(condition, _tensor(x), _tensor(y)),
        "sqrt": lambda x: _tensor(x).sqrt(),
        "Φ": torch.special.ndtr,
        "φ": lambda x: torch.exp(-(x**2) / 2) / math.sqrt(2 * math.pi),
        "log": lambda x: _tensor(x).log(),
        "π": math.pi,
        "inf": math.inf,
        "cat": joined(torch.cat),
        "stack": joined(torch.stack),
        "mean": mean,
        "one_hot": one_hot,
        "causal": causal,
    }


def work_out(formula, note, symbols, like):
    """`symbols` has the tensors that the step shows, by their names in it."""
    symbols = symbols | {name[:-1]: x.mT for name, x in symbols.items() if name.endswith("ᵀ")}
    if "Vectors lie along dim 1" in note:
        rank = symbols["g"].ndim
        symbols = {
            k: x.view(-1, *[1] * (rank - 2)) if x.ndim == 1 else x for k, x in symbols.items()
        }
    scope = _functions(note, like) | {"symbols": symbols}

    def value(text):
        text = as_python_powers(text)
        for sign, python in _SIGNS.items():
            text = text.replace(sign, python if sign == "−" else f" {python}")

        def looked_up(name):
            is_symbol = name[0] in symbols and text[name.end() : name.end() + 1] not in ("(", "=")
            return f"symbols[{name[0]!r}]" if is_symbol else name[0]

        tree = ast.parse(re.sub(_NAME, looked_up, text).strip(), mode="eval")
        tree = ast.fix_missing_locations(_Elementwise().visit(tree))
        return eval(compile(tree, "<formula>", "eval"), scope)

    if defined := re.match(r"Here (.*?)\.(?: |$)", note):
        for definition in defined[1].split("; "):
            symbol, meaning = definition.split(" = ", 1)
            symbols[symbol] = value(meaning)
    return _tensor(value(formula))
