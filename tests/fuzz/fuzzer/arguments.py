"""Arguments, as source text: mostly what a parameter asks for, so that the odd one gets far in."""

import inspect
import re

from cases.spec import ALL

SHAPES = [(), (1,), (3,), (3,), (2, 3), (2, 3), (3, 3), (3, 3), (3, 1), (2, 3, 3), (2, 3, 4, 4)]
SHAPES += [(0,), (0, 3), (3, 0), (0, 0), (2, 0, 3), (1, 0, 2, 2), (2, 2, 0, 0), (67,), (1,) * 64]
# Enough elements for the pool, in sizes that leave a part of a vector, a tile and a task over.
LARGE_SHAPES = [(259, 131), (131, 259), (259, 259), (2, 3, 23, 259), (259, 1)]
VAST_SHAPES = ["(2**40,)", "(2**20, 2**20)", "(2**40, 0)", "(0, 2**40)", "(2**57,)", "(2,) * 50"]
VAST_SHAPES += ["(2**40, 3, 3)", "(2**30, 0, 0)", "(2**20, 3, 2**10, 2**10)", "(2**40, 0, 2, 2)"]
DTYPES = [*ALL, *["float32"] * 12, "float64", "int64", "int64"]

SMALL = ["0", "1", "1", "2", "2", "3", "-1", "-2", "4"]
HUGE = ["2**31", "2**31 - 1", "2**32", "2**40", "2**62", "2**63 - 1", "2**63", "2**64", "10**400"]
HUGE += ["-2**31", "-2**63", "-2**63 - 1"]
FLOATS = ["0.0", "0.5", "0.1", "1.0", "2.0", "-1.0", "1e-8", "nan", "inf", "-inf", "1e300"]
# No text here is a URL, a host, or a path that leaves the working folder.
TEXTS = ["''", "'a'", "'name'", "'sum'", "'é\\0'", "'\\ud800'", "'x' * 300", "'{0}%s'", "'1'"]
PATHS = [f"'f.{suffix}'" for suffix in ("npy", "npz", "safetensors", "wb", "onnx", "html")]
PATHS += ["Path('f.npy')", "'absent/f.npy'", "'.'", "'f'"]
DEVICES = ["'cpu'", "'cpu:0'", "'cpu:1'", "'cpu:9'", "'gpu'", "None", "pair()"]
FUNCTIONS = ["square", "total", "total", "wb.exp", "wb.add", "constantly(None)", "constantly(1.0)"]
FUNCTIONS += ["constantly('a')", "constantly((T((3,)), square))", "constantly([])", "layer()"]
STRANGE = [
    *("None", "True", "False", "...", "1j", "b'ab'", "object()", "int", "wb", "65", "-65"),
    *("()", "[]", "{}", "{1}", "[None]", "['a']", "[[1], [2, 3]]", "[1.5, 2]", "[[]]", "(0, 0)"),
    *("{'a': 1}", "{1: T((2,))}", "slice(None)", "slice(1, None, 0)", "range(3)", "iter([1, 2])"),
    *("nested(65)", "nested(2000)", "holding_itself()", "(1,) * 65", "wb.float32", "square"),
    *("np.int8(2)", "np.float16(1)", "np.ones((2, 3))", "np.array(['a'])", "np.array([None])"),
    *("np.ones(3, '>i4')", "np.zeros(2, 'M8[s]')", "V((2, 3))", "packed((2,), (3,))"),
    *("packed((2, 3), (2, 3))", "wb.TensorSpec((None, 3), wb.float32)"),
]
KEYS = [
    *SMALL,
    ":",
    ":",
    "::-1",
    "1:",
    "5:1",
    "::0",
    "...",
    "None",
    "True",
    "[0, 1]",
    "[]",
    "[[0]]",
]


class Arguments:
    """Those of one trial. They lean to one shape and dtype, as most functions want."""

    def __init__(self, rng):
        self.rng, self.pick = rng, rng.choice
        self.shape = self.pick(LARGE_SHAPES if self.chance(0.02) else SHAPES)
        self.dtype = self.pick(DTYPES)

    def chance(self, probability):
        return self.rng.random() < probability

    def tensor(self):
        shape = self.shape if self.chance(0.7) else self.pick(SHAPES)
        dtype = self.dtype if self.chance(0.8) else self.pick(DTYPES)
        if self.chance(0.025):
            return f"vast({self.pick(VAST_SHAPES)}, {dtype!r})"
        shape = "(1,) * 64" if len(shape) == 64 else shape
        made = f"T({shape}, {dtype!r}{', wild=True' * self.chance(0.1)})"
        return made + (self.pick([".T", "[..., None]"]) if self.chance(0.05) else "")

    def integer(self):
        return self.pick(HUGE if self.chance(0.05) else SMALL)

    def several(self, make):
        return "(" + "".join(f"{make()}, " for _ in range(self.pick([0, 1, 1, 2, 2, 2, 3]))) + ")"

    def sizes(self):
        return self.integer() if self.chance(0.4) else self.several(self.integer)

    def tree(self):
        leaf = self.tensor if self.chance(0.7) else lambda: f"V({self.shape})"
        return self.pick(["{}", "{}", "[{}]", "{{'a': {}}}", "({}, {})"]).format(leaf(), leaf())

    def key(self):
        def item():
            if self.chance(0.15):
                return f"{self.integer()}:{self.integer()}:{self.integer()}"
            return self.pick(KEYS) if self.chance(0.8) else self.anything()

        return f"np.s_[{', '.join(item() for _ in range(self.pick([1, 1, 2, 3, 4])))}]"

    def anything(self):
        made = self.pick([STRANGE, STRANGE, FLOATS, TEXTS, self.tensor, self.sizes, self.integer])
        return made() if callable(made) else self.pick(made)

    def maker(self, kind):
        made = kind if isinstance(kind, list) else getattr(self, kind)
        return made if callable(made) else lambda: self.pick(made)

    def of(self, kind):
        return self.anything() if self.chance(0.15) else self.maker(kind)()

    def tensors(self):
        return self.several(self.tensor)

    def texts(self):
        return self.several(self.maker(TEXTS))

    def devices(self):
        return self.several(self.maker(DEVICES))


_MODULES = ["layer()", "[layer()]", "{'a': layer()}", "[V((2, 3))]"]
_SEEN = ["tape()", "recording()", "graph()", "T((2, 3))", "{'a': T((3,))}"]
_BY_NAME = {
    "ax[ei]s.?|shapes?|repetitions|pad_width|order|shift|source|destination": "sizes",
    "dtype|to|from_|type|kind": [*map(repr, ALL), "wb.float64", "float", "np.int8", "None"],
    "device": DEVICES,
    "components": "devices",
    "path.*": PATHS,
    "subscripts": ["'ij,kj'", "'...i->i'", "'ii'", "'i,i,i->'"],
    "params": ["[V((2, 3))]", "{'a': V((3,))}", "V((3,))", "[V((2, 3), 'int64')]"],
    "modules?|model_or_variables": _MODULES,
    "state_dict": ["layer().state_dict()", "wb.optim.Adam([V((2, 3))]).state_dict()", "{}"],
    "obj|tape_or_recording|recording": _SEEN,
    "node": ["graph().nodes[0]", "graph().nodes[-1]", "recording().nodes[-1]"],
    "op_or_function": [*FUNCTIONS, "'matmul'", "'sum'"],
    "arrays|tensors|primals|tangents": "tensors",
    "keepdims|copy": ["True", "False"],
    "correction|start|stop|step": [*SMALL, *FLOATS],
}
_BY_ANNOTATION = {
    "Callable": FUNCTIONS,
    "Tensor": "tensor",
    r"(Sequence|tuple)\[int": "sizes",
    r"(Sequence|Iterable)\[str": "texts",
    r"\bint\b": "integer",
    "[fF]loat": FLOATS,
    "bool": ["True", "False"],
    "str": TEXTS,
    "Any|object": "tree",
}


def kind_of(parameter):
    """A list of sources to choose from, or the name of the method of `Arguments` that makes one."""
    annotation = (
        "" if parameter.annotation is inspect.Parameter.empty else str(parameter.annotation)
    )
    if choices := re.search(r"Literal\[(.*?)\]", annotation):
        return choices[1].split(", ")
    for pattern, kind in _BY_NAME.items():
        if re.fullmatch(pattern, parameter.name):
            return kind
    for pattern, kind in _BY_ANNOTATION.items():
        if re.search(pattern, annotation):
            return kind
    return "tensor"
