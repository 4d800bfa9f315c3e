"""Random programs that read and write Python's state agree eager and traced, call after call."""

import random
import textwrap
import warnings

import numpy as np
import pytest

import workbench as wb

WORLD = """
import collections, itertools, math, random, types
import numpy as np
import workbench as wb
from workbench import nn

random.seed(0), np.random.seed(0), wb.random.seed(0)

class Box(nn.Module):
    shared = 1
    def __init__(self):
        self.n, self.gain, self.last = 0, 1.5, wb.zeros(3)
        self.layer, self.drop = nn.Linear(3, 3), nn.Dropout(0.5)
    @property
    def level(self):
        return min(self.n, 4) / 4
    def forward(self, x):
        return self.drop(self.layer(x)) * self.gain

box, config, key = Box(), types.SimpleNamespace(a=1, b=2.5), "a"
optimizer = wb.optim.SGD(box.parameters(), 0.01, momentum=0.5)
count, scale, flag, log, table = 0, 2.0, False, [], {"k": 1}
window, ticks, rng = collections.deque([0], 3), itertools.count(), np.random.default_rng(0)
small, large, long = np.ones(3, "float32"), np.ones(30_000, "float32"), [1] * 300
w, v = wb.asarray([1.0, 2.0, 3.0]), wb.Variable([0.5, 0.5, 0.5])

def slope(x):
    with wb.GradientTape() as tape:
        tape.watch(x)
        y = (x * w).sum()
    return tape.gradient(y, x)

def train(x):
    with wb.GradientTape() as tape:
        loss = wb.tanh(box(x)).sum()
    optimizer.step(tape.gradient(loss, box.parameters()))

def bump(y):
    box.n += 1
    return y + 1

def state():
    names = "count scale flag log table window small w v".split()
    return [
        [globals()[name] for name in names], vars(config), box.n, box.last, box.training,
        Box.shared, box.state_dict(), large[0], long[-1], next(ticks), random.random(),
        np.random.rand(), rng.random(), wb.random.normal(),
    ]
"""
# The guards can follow these.
READS = """
scale; count; config.a; config.b; box.n; box.level; box.shared; box.last; table["k"]; len(table)
len(log); sum(window); small; float(small[1]); w; v; rate; 1 / rate; rate**2; math.sqrt(rate)
(3 if flag else 4); p["w"]; p["step"]; len(p); x; a; box(y); slope(x); getattr(box, "extra", 1)
wb.random.normal(3); int(box.training); (log[-1] if log else 0)
"""
UNGUARDED_READS = """
random.random(); np.random.rand(); rng.random(); next(ticks); getattr(config, key); large[:3]
vars(config)[key]; globals()["scale"]; long[-1]; wb.asarray(large)[np.random.randint(0, 9, 3)]
"""
WRITES = """
count += 1; flag = not flag; flag = True; scale = rate; box.n += 1; box.last = y; box.eval()
box.train(); box.extra = 2; Box.shared += 1; config.a = 3; config.b *= 0.5; table["k"] += 1
table[count % 3] = rate; log.append(y); log.append(rate * 2); log.clear(); window.append(count)
small[1] += 1; w = wb.tanh(y); v.assign(wb.sin(y)); train(y); p["w"] = p["w"] * 0.5 + y
p["step"] += 1; p["extra"] = rate; p.pop("extra", 0); a += 1; a[0] = 2; large[0] += 1; x *= 0.5
w += 0.25; p["w"] -= 1; box.last = x; box.last *= 0.5; log.append(x)
y = wb.cond(y.sum() > 0, lambda: bump(y), lambda: y); optimizer.lr = rate / 100
y = wb.while_loop(lambda s: s.sum() < 3, bump, y); assert count % 4 != 3
y = wb.while_loop(lambda s: s.sum() < 3, lambda s: s + scale + 1, y)
"""
RESULTS = ["y", "y", "y, count", "{'y': y, 'rate': rate}", "y, np.zeros(2)", "[y, p['step']]"]
# What the caller does between calls.
CHANGES = """
scale += 1; flag = not flag; count = 0; config.a += 1; config.b = 1.5; box.train(); box.eval()
key = "b" if key == "a" else "a"; box.n = 0; box.gain *= -1; Box.shared = 2; table["k"] = 5
log.append(1); log.clear(); small *= 0.5; large[:9] += 1; long[-1] += 1; w = w + 1; w += 1
v.assign(v * 0.5); window.append(2); vars(box).pop("extra", 0); optimizer.momentum = 0.25
"""


def pick(rng, choices):
    return rng.choice(choices.strip().replace("\n", "; ").split("; "))


def program(rng):
    writing, unguarded = rng.choice([0, 0.2, 0.5]), rng.choice([0, 0, 0.3])
    lines = ["global count, scale, flag, w", "y = x * 0.5"]
    for _ in range(rng.randint(1, 7)):
        read = pick(rng, UNGUARDED_READS if rng.random() < unguarded else READS)
        line = f"y = wb.tanh(y {rng.choice('+-*')} {read}).astype('float32')"
        line = pick(rng, WRITES) if rng.random() < writing else line
        condition = rng.choice(["flag", "count % 2", "rate > 1", *[None] * 9])
        lines.append(f"if {condition}: {line}" if condition else line)
    body = "\n".join([*lines, f"return {rng.choice(RESULTS)}"])
    return f"def f(x, rate, p, a):\n{textwrap.indent(body, '    ')}"


def plain(value):
    if isinstance(value, wb.Tensor | np.ndarray):
        return type(value), str(value.dtype), repr(value.tolist())
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, int | float | np.generic):
        return type(value), repr(value)
    return [plain(item) for item in value]


def history(source, wrap, seed, calls):
    rng, world = random.Random(seed), {}
    exec(WORLD + source, world)
    f, seen = wrap(world["f"]), []
    p, a = {"w": wb.ones(3), "step": 0}, np.ones(3, "float32")
    for _ in range(calls):
        while rng.random() < 0.4:
            exec(pick(rng, CHANGES), world)
        x = world["w"] if rng.random() < 0.2 else wb.asarray([rng.random() for _ in range(3)])
        try:
            result = plain(f(x, rng.choice([0.0, 0.5, 0.5, 2.0, 2.0]), p, a))
        except (ZeroDivisionError, AssertionError) as error:
            result = type(error)
        seen.append([result, plain([x, p, a, world["state"]()])])
    return seen


def check(seed, calls):
    source = program(random.Random(seed))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "f has been traced")
        traced = history(source, wb.function, seed, calls)
    for call, expected in enumerate(history(source, lambda f: f, seed, calls)):
        assert traced[call] == expected, f"seed {seed}, call {call} of\n{source}"


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_random_programs_agree(first):
    for seed in range(first, first + 50):
        check(seed, calls=12)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(1000, 3000, 200))
def test_many_random_programs_agree_over_many_calls(first):
    for seed in range(first, first + 200):
        check(seed, calls=30)
