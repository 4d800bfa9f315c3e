"""Other people's code, run on our tensors."""

import numpy as np
import pytest
from einops import array_api as einops
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import workbench as wb

IMAGES = np.random.default_rng(0).standard_normal((2, 3, 4, 6))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: einops.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=2, q=3),
        lambda x: einops.rearrange([x, -x], "n b c h w -> (n b) h w c"),
        lambda x: einops.reduce(x, "b c (h 2) w -> c h", "max"),
        lambda x: einops.reduce(x, "b ... w -> b ...", "mean"),
        lambda x: einops.repeat(x, "b c h w -> b (c 2) h w k", k=2),
        lambda x: einops.unpack(*einops.pack([x, x[:, 0]], "b * w"), "b * w")[1],
    ],
)
def test_einops_agrees_with_numpy_and_stays_on_the_tape(f):
    result = f(wb.asarray(IMAGES))
    assert isinstance(result, wb.Tensor)
    assert_allclose(result.numpy(), f(IMAGES))
    assert wb.check_grad(f, IMAGES)


def test_scikit_learn_agrees_with_numpy(run_python):
    # A process of its own, since SciPy reads its setting once, as it is imported.
    script = """
        import os
        os.environ["SCIPY_ARRAY_API"] = "1"
        import numpy as np, sklearn
        from sklearn.datasets import load_wine
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        def results(x, y):
            for solver in ("full", "covariance_eigh", "randomized"):
                pca = PCA(3, svd_solver=solver, power_iteration_normalizer="QR", random_state=0)
                yield from (pca.fit_transform(x), pca.transform(x), pca.explained_variance_)
                yield from (pca.inverse_transform(pca.transform(x)), pca.score_samples(x))
            lda = LinearDiscriminantAnalysis().fit(x, y)
            yield from (lda.transform(x), lda.predict(x), lda.predict_proba(x), lda.coef_)

        x, y = load_wine(return_X_y=True)
        expected = list(results(x, y))
        with sklearn.config_context(array_api_dispatch=True):
            found = list(results(wb.asarray(x), wb.asarray(y)))
        for ours, theirs in zip(found, expected, strict=True):
            assert isinstance(ours, wb.Tensor)
            np.testing.assert_allclose(ours.numpy(), theirs, rtol=1e-6, atol=1e-8)
        print(len(found))
    """
    assert run_python(script) == "19"


def test_matplotlib_plots_tensors():
    x = wb.linspace(0, 1, 5)
    y = wb.Variable(x * x)
    axes = (figure := Figure()).subplots()
    (line,) = axes.plot(x, y)
    (losses,) = axes.plot(list(y))
    axes.scatter(x, y, c=y)
    counts, *_ = axes.hist(y, bins=2)
    image = axes.imshow(wb.outer(x, y))
    figure.draw_without_rendering()
    assert line.get_xydata()[:, 1].tolist() == losses.get_xydata()[:, 1].tolist() == y.tolist()
    assert (counts.tolist(), image.get_array().shape) == ([3, 2], (5, 5))
