import numpy as np
import pytest
from scipy import stats

from treehood import DensityTree


def clusters(seed, n):
    rng = np.random.default_rng(seed)
    return rng.choice([[0, 0], [6, 1], [2, 7]], n) + rng.normal(size=(n, 2)) * [1, 0.5]


def cells(model, name):
    """The middles and widths of a grid that follows every cut, and reaches far past the rows."""
    cuts = [node.threshold for node in model.tree_.walk() if node.column == name]
    edges = np.union1d(np.linspace(-25, 30, 1200), [cut for cut in cuts if cut is not None])
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges)


@pytest.mark.slow
@pytest.mark.parametrize("pruning", ["cost_complexity", (), "reduced_error"])
def test_it_integrates_to_one(pruning):
    model = DensityTree(pruning=pruning).fit(clusters(0, 400))
    (x, wide), (y, tall) = cells(model, "x0"), cells(model, "x1")
    density = np.exp(model.score_samples(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)))
    assert model.n_leaves_ > 4
    assert density @ np.outer(tall, wide).ravel() == pytest.approx(1, abs=2e-3)


def test_it_sums_and_integrates_to_one_over_mixed_columns():
    x = clusters(1, 300)[:, 0]
    pets = np.where(x > 4, "cat", np.random.default_rng(0).choice(["dog", "eel"], 300))
    model = DensityTree().fit({"x": x, "pet": pets}, sample_weight=1 + (x > 1))
    grid, widths = cells(model, "x")
    shares = [
        np.exp(model.score_samples({"x": grid, "pet": [pet] * len(grid)})) @ widths
        for pet in ("cat", "dog", "eel")
    ]
    assert sum(shares) == pytest.approx(1, abs=2e-3)
    assert shares[0] == pytest.approx(np.average(x > 4, weights=1 + (x > 1)), abs=0.05)


def test_it_beats_one_gaussian_on_clusters():
    train, test = clusters(2, 1000), clusters(3, 1000)
    gaussian = stats.multivariate_normal(train.mean(axis=0), np.cov(train.T)).logpdf(test).mean()
    assert DensityTree().fit(train).score(test) > gaussian + 0.5


def test_cross_validation_finds_little_in_uniform_noise():
    X = np.random.default_rng(0).random((500, 2))
    assert DensityTree().fit(X).n_leaves_ <= 3 < 30 < DensityTree(pruning=()).fit(X).n_leaves_


def test_samples_follow_the_density():
    model = DensityTree().fit(clusters(4, 600))
    drawn, tree = model.sample(40_000), model.tree_
    shares = np.bincount(model.apply(drawn), minlength=len(tree))[tree.is_leaf] / len(drawn)
    assert shares == pytest.approx(tree.weight[tree.is_leaf] / tree.weight[0], abs=0.01)
    assert (model.sample(5) == model.sample(5)).all()
    assert (model.sample(5) != model.sample(5, random_state=1)).all()


@pytest.mark.parametrize("X", [[[3.0]], [[3.0, 1.0]] * 9, [[1.0, np.nan], [2.0, np.nan]] * 9])
def test_degenerate_tables_have_a_finite_density(X):
    assert np.isfinite(DensityTree().fit(X).score_samples(X)).all()
