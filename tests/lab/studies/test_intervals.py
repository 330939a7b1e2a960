import numpy as np
import pytest
from sklearn.metrics import median_absolute_error

from tests.benchmarks.intervals import Population, coverage
from treehood_lab import evaluate

METRICS = "error", "accuracy", "balanced_accuracy", "f1", "auc", "log_loss"
EASY = {"g": np.arange(12) // 4, "x": np.arange(12) % 2, "y": np.arange(12) % 2}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("way", [{"group": "g"}, {"folds": 6}, {"holdout": 4}, {"time": "g"}])
def test_a_dozen_right_answers_prove_little(metric, way):
    result = evaluate(EASY, metric=metric, **way)
    low, high = result.interval
    assert low <= result.score <= high
    assert high - low > 0.15


def test_groups_that_agree_count_once_each():
    larger = {name: values.repeat(50) for name, values in EASY.items()}
    assert evaluate(larger, group="g").interval == pytest.approx(evaluate(EASY, group="g").interval)


@pytest.mark.parametrize("metric", ["rmse", "mae", median_absolute_error])
@pytest.mark.parametrize("miss", [0, 0.1])
def test_equal_misses_give_no_interval(metric, miss):
    X, y = np.arange(6.0)[:, None], np.arange(6) + 0.5
    result = evaluate((X, y), test=(X, y + miss), metric=metric)
    assert np.isnan(result.interval).all()
    assert "(no interval)" in str(result)


@pytest.mark.filterwarnings("ignore:AUC comes from")
@pytest.mark.parametrize("metric", METRICS)
def test_repeats_add_no_rows(noisy, metric):
    once, often = (
        np.ptp(evaluate(noisy, "majority", folds=3, repeats=n, metric=metric).interval)
        for n in (1, 5)
    )
    assert often == pytest.approx(once, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "population",
    [
        Population(40, (0.85, 0.15), {"folds": 2}, fresh_rows=500),
        Population(30, None, {"group": "group", "folds": 3}, group_size=3, fresh_rows=500),
    ],
    ids=["small and unbalanced", "regression in groups"],
)
def test_intervals_cover_about_95_times_in_100(population):
    """On 90 tables a true 95% falls under 87% about once in 500 times. An interval that is too
    wide always covers, so some must miss."""
    shares = [covered for covered, _ in coverage(population, 90).values()]
    assert min(shares) >= 0.87
    assert np.mean(shares) < 0.99


@pytest.mark.parametrize("skewed", [False, True])
def test_the_rmses_interval_allows_for_rare_large_misses(skewed):
    """With a fixed guess of 1, the RMSE of log-normal targets is known exactly."""
    rng = np.random.default_rng(0)
    truth = np.sqrt(np.e**2 - 2 * np.sqrt(np.e) + 1) if skewed else np.sqrt(2)
    X, ends = np.zeros((60, 1)), []
    for _ in range(80):
        y = np.exp(rng.normal(size=60)) if skewed else rng.normal(size=60)
        ends.append(evaluate((X[:2], [1.0, 1.0]), task="regression", test=(X, y)).interval)
    low, high = np.transpose(ends)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert skewed or np.median(high - low) < 0.5 * truth
