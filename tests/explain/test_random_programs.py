"""On random programs, a report has a finding exactly when something is wrong."""

import contextlib
import random

import numpy as np
import pytest

import workbench as wb
from workbench import nn

UNARY = [
    *(wb.sqrt, wb.log, wb.exp, wb.tanh, wb.acos, wb.round, wb.abs, wb.square, wb.reciprocal),
    *(nn.relu, nn.sigmoid, nn.softmax, nn.log_softmax, nn.elu, wb.stop_gradient, wb.nan_to_num),
    lambda x: x.T,
    lambda x: x * 1e20,
    lambda x: x.clip(-1, 1),
    lambda x: x - x.max(axis=1, keepdims=True),
    lambda x: x / x.std(axis=0),
    lambda x: wb.where(wb.eye(3) > 0, x, -wb.inf),
    lambda x: wb.stack(wb.unstack(x)[::-1]),
    lambda x: wb.concat([x[:0], x]),
    lambda x: x[[0, 0, 2]],
    lambda x: x.astype(wb.float16).astype(wb.float32),
    lambda x: (x > 0).astype(wb.float32),
    lambda x: wb.asarray(x.numpy()),
    lambda x: wb.fft.fft(x).abs(),
    lambda x: nn.layer_norm(x, None, None),
    lambda x: wb.jvp(wb.sqrt, (x,), (x,))[1],
]
# A recording would rightly report on this inner pass too, whatever became of its result.
ON_A_TAPE = [*UNARY, wb.grad(lambda y: wb.sqrt(y * y).sum())]
BINARY = [wb.add, wb.subtract, wb.multiply, wb.divide, wb.matmul, wb.maximum, wb.pow]
BINARY.append(lambda a, b: wb.where(a > 0, a, b))
NUMBERS = [0.0, 1.0, -1.0, 0.5, 0.25, 2.0, 0.7, 100.0]
SEEDS = 400


def run(seed, budget, recorded):
    rng = random.Random(seed)
    pool = NUMBERS + [np.nan, np.inf] * (seed % 10 == 0)
    sources = [wb.Variable([rng.choices(pool, k=3) for _ in range(3)]) for _ in range(2)]
    values = list(sources)
    with wb.record(budget=budget) if recorded else contextlib.nullcontext() as recording:
        with wb.GradientTape(budget=budget) as tape:
            for _ in range(rng.randint(1, 8)):
                if rng.random() < 0.6:
                    values.append(
                        rng.choice(UNARY if recorded else ON_A_TAPE)(rng.choice(values[-2:]))
                    )
                else:
                    values.append(rng.choice(BINARY)(values[-1], rng.choice(values)))
            loss = (values[-1] * sources[0]).sum()
        gradients = tape.gradient(loss, sources)
    return wb.explain(recording if recorded else tape), loss, gradients


@pytest.mark.parametrize("recorded", [False, True])
def test_findings_match_the_symptoms(recorded):
    for seed in range(SEEDS):
        report, loss, gradients = run(seed, 2**20, recorded)
        kinds = {finding.kind for finding in report}
        is_finite = all(wb.isfinite(x).all() for x in (loss, *gradients) if x is not None)
        assert ("nonfinite" in kinds) != is_finite, (seed, report)
        assert ("disconnected" in kinds) == any(x is None for x in gradients), (seed, report)
        assert all(x.op and x.line for x in report if x.kind != "disconnected"), (seed, report)


@pytest.mark.parametrize("recorded", [False, True])
def test_a_small_budget_hides_no_bad_loss_and_invents_none(recorded):
    for seed in range(SEEDS):
        report, loss, gradients = run(seed, 2000 * (seed % 5), recorded)
        is_found = any(finding.kind == "nonfinite" for finding in report)
        if not wb.isfinite(loss):
            assert is_found, (seed, report)
        elif all(wb.isfinite(x).all() for x in gradients if x is not None):
            assert not is_found, (seed, report)
