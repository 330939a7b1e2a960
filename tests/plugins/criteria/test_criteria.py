"""Each criterion against sums done by hand, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import treehood

COUNTING = ["error", "mutual_information", "gini", "gain_ratio", "marshall", "chi_square"]
OUTLOOK = [[2, 3], [4, 0], [3, 2]]


def score(name, counts):
    return treehood.component("criterion", name).score(counts)


def random_tables(n, n_branches, n_classes):
    rng = np.random.default_rng(n_branches * n_classes)
    counts = rng.integers(9, size=(n, n_branches, n_classes))
    counts[:, :, 0] += 1
    counts[:, 0] += 1
    return counts


def root(criterion, X, y, weights=None, **settings):
    task = treehood.component("criterion", criterion).task
    model = treehood.learner("tree", task, criterion=criterion, max_depth=1, **settings)
    return model.fit(X, y, weights).tree_.node(0)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("error", 5 / 14 - 4 / 14),
        ("gini", 90 / 196 - 10 / 14 * 12 / 25),
        ("mutual_information", 0.940286 - 10 / 14 * 0.970951),
        ("gain_ratio", 0.246750 / 1.577406),
        ("marshall", 0.246750 * 3**3 * 5 * 4 * 5 / 14**3),
        ("chi_square", 3.546667),
    ],
)
def test_outlook_by_hand(name, expected):
    assert score(name, OUTLOOK) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("alias", ["entropy", "information_gain"])
def test_other_names_of_mutual_information(alias):
    assert treehood.component("criterion", alias).name == "mutual_information"


@pytest.mark.parametrize(("n_branches", "n_classes"), [(2, 2), (2, 5), (4, 3)])
def test_against_scipy_and_scikit_learn(n_branches, n_classes):
    tables = random_tables(12, n_branches, n_classes)
    bits = [metrics.mutual_info_score(None, None, contingency=t) / np.log(2) for t in tables]
    divisors = stats.entropy(tables.sum(axis=2), base=2, axis=1)
    pearson = [stats.chi2_contingency(t, correction=False).statistic for t in tables]
    assert score("mutual_information", tables) == pytest.approx(bits)
    assert score("gain_ratio", tables) == pytest.approx(bits / divisors)
    assert score("chi_square", tables) == pytest.approx(pearson)


@pytest.mark.parametrize("name", COUNTING)
def test_a_split_that_tells_nothing_scores_zero(name):
    assert score(name, [[1, 2, 0], [3, 6, 0]]) == pytest.approx(0, abs=1e-14)
    assert score(name, [[4, 0], [1, 0]]) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("name", COUNTING)
def test_the_order_of_classes_and_absent_ones_do_not_matter(name):
    tables = random_tables(12, 3, 3)
    shuffled = np.insert(tables[:, :, ::-1], 1, 0, axis=2)
    assert score(name, shuffled) == pytest.approx(score(name, tables))


def test_marshall_prefers_the_even_cut():
    # The cut at 0.5 gains 0.317 bits, times 5/36. The one at 3.5 gains 0.252, times 8/36.
    X, y = np.arange(6)[:, None], list("abbabb")
    assert root("mutual_information", X, y).threshold == 0.5
    assert root("marshall", X, y).threshold == 3.5


def deviance(y, weights):
    mean = np.full(len(y), np.average(y, weights=weights))
    return metrics.mean_poisson_deviance(y, mean, sample_weight=weights) / 2 if y.any() else 0


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("variance", lambda y, weights: np.repeat(y, weights).var()),
        ("absolute_error", lambda y, w: np.abs(y.repeat(w) - np.median(y.repeat(w))).mean()),
        ("poisson", deviance),
    ],
)
def test_a_regression_score_is_the_fall_in_its_loss(either_way, name, loss):
    rng = np.random.default_rng(0)
    x = np.arange(30)
    y, weights = rng.poisson(x // 8 * 2).astype(float), rng.integers(1, 4, 30)
    after = [
        np.average(
            [loss(y[:cut], weights[:cut]), loss(y[cut:], weights[cut:])],
            weights=[weights[:cut].sum(), weights[cut:].sum()],
        )
        for cut in x[1:]
    ]
    node = root(name, x[:, None], y, weights)
    assert node.threshold == np.argmin(after) + 0.5
    assert node.score == pytest.approx(loss(y, weights) - min(after))


@pytest.mark.parametrize(
    ("y", "weights", "median"),
    [([1, 2, 100], None, 2), ([1, 2, 4, 100], None, 3), ([1, 2, 100], [3, 1, 1], 1)],
)
def test_absolute_error_answers_with_the_median(y, weights, median):
    assert root("absolute_error", [[0]] * len(y), y, weights).prediction == median


def test_poisson_refuses_a_negative_target():
    with pytest.raises(treehood.DataError, match="counts and rates, but a target is -2"):
        root("poisson", [[0], [1]], [3, -2])


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_random_favours_no_column_and_follows_the_seed():
    X, y = {"many": np.arange(12), "few": np.arange(12) % 2}, list("aaaaaabbbbbb")
    nodes = [root("random", X, y, random_state=seed) for seed in range(100)]
    assert 35 <= sum(node.column == "few" for node in nodes) <= 65
    assert len({node.threshold for node in nodes if node.column == "many"}) >= 9
    again = [root("random", X, y, random_state=seed) for seed in range(10)]
    assert [(n.column, n.threshold) for n in again] == [(n.column, n.threshold) for n in nodes[:10]]


def preferences(X, y):
    decisions = []
    with treehood.listen(treehood.NodeDecision, decisions.append):
        root("c45_gain_ratio", X, y)
    return {candidate.column: candidate.preference for candidate in decisions[0].candidates}


def test_c45_charges_a_numeric_column_for_its_cuts():
    y = list("aaaabbbb")
    assert preferences({"x": np.arange(8)}, y) == pytest.approx({"x": 1 - np.log2(7) / 8})
    assert preferences({"x": y}, y) == pytest.approx({"x": 1})


def test_c45_rules_out_columns_of_less_than_average_gain():
    X = {"rare": list("abbbbbbbbb"), "telling": list("ccccdddddd")}
    ratio = float(score("gain_ratio", [[3, 1], [1, 5]]))
    assert preferences(X, list("+++-----+-")) == pytest.approx({"rare": -np.inf, "telling": ratio})


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_c45_keeps_an_id_out_of_the_average():
    X = {"id": list("abcdefghij"), "telling": list("ccccdddddd")}
    assert preferences(X, list("+++-----+-"))["telling"] > 0


def test_c45_makes_no_split_that_gains_nothing():
    X = {"p": list("ffttfftt"), "q": list("ftftftft")}
    assert root("c45_gain_ratio", X, list("abbaabba")).is_leaf


@pytest.mark.parametrize("n_branches", [2, 5, 300])
def test_marshall_leaves_an_even_split_its_gain(n_branches):
    assert score("marshall", 4 * np.eye(n_branches)) == pytest.approx(np.log2(n_branches))


def test_a_total_is_not_multiplied_by_its_nodes_weight(tmp_path):
    X = np.array([[row >> bit & 1 for bit in range(3)] for row in range(8)])
    model = treehood.TreeClassifier("chi_square").fit(X, X.all(axis=1))
    scores = np.array([8 / 7, 4 / 3, 2])
    assert model.feature_importances_ == pytest.approx(scores / scores.sum())
    model.save(tmp_path / "model.json")
    loaded = treehood.load(tmp_path / "model.json")
    assert loaded.feature_importances_ == pytest.approx(model.feature_importances_)
    pruned = model.set_params(pruning="cost_complexity(0)").fit(X, X.all(axis=1))
    assert pruned.pruning_["cost_complexity"]["path"]["alpha"][1] == pytest.approx(
        scores.mean() / 8
    )


@pytest.mark.parametrize("n_values", [9, 1000])
@pytest.mark.parametrize("weights", [[0.5, 1, 3], [2.0]])
@pytest.mark.parametrize("n_rows", [2, 3, 16, 17, 150, 301])
def test_the_scan_of_absolute_error_scores_each_cut_as_the_criterion_does(
    n_rows, weights, n_values
):
    rng, criterion = (
        np.random.default_rng(n_rows),
        treehood.component("criterion", "absolute_error"),
    )
    y, weights = 1e6 + rng.integers(n_values, size=n_rows) / 4, rng.choice(weights, n_rows)
    is_left, order = np.arange(n_rows) <= np.arange(n_rows - 1)[:, None], y.argsort()
    sides = np.stack([is_left, ~is_left], axis=1) * weights
    expected = criterion(sides[..., order], y[order])
    assert criterion.scan(y, weights) == pytest.approx(expected, abs=1e-13)
