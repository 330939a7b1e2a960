"""Trees and forests on binned columns."""

import pickle

import numpy as np
import pytest

import treehood
from treehood import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from treehood.threads import Threads
from treehood.trees.saved_tree import to_json
from treehood_compiled import accelerator
from treehood_compiled.binned import quantiles as binning
from treehood_compiled.binned import scan_bins
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.quantiles import BinSurvey

pytestmark = pytest.mark.filterwarnings("ignore:Many-valued")


@pytest.fixture(autouse=True)
def machine_code():
    with accelerator.forced(True):
        yield


@treehood.impurity(statistics=lambda y: np.stack([y, y**2, np.abs(y)], axis=-1), task="regression")
def spread(means):
    return means[..., 1] - means[..., 0] ** 2 + 0.1 * means[..., 2] ** 0.5


@treehood.criterion()
def noisy(counts, rng):
    return counts.max(axis=-1).sum(axis=-1) + rng.random(counts.shape[:-2])


def random_table(rng, n_rows, n_values, n_classes):
    """Numbers and categories with ties and gaps, and a target that depends on them."""
    X = rng.integers(n_values, size=(n_rows, 5)) * np.array([1, 0.1, -1e5, 1, 1])
    X[:, 3:] %= [3, 7]
    signal = X[:, 0] / n_values + (X[:, 4] % 3 == 1) / 2 + rng.normal(size=n_rows) / 3
    y = (3 * signal).astype(int) % n_classes if n_classes else signal
    X[rng.random(X.shape) < rng.choice([0, 0, 0.2], size=5)] = np.nan
    return X, y


def random_settings(rng, is_regression):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    by_class = ("gini", "entropy", "error", "gain_ratio", noisy)
    return {
        "criterion": one_of(*(("variance", spread) if is_regression else by_class)),
        "categorical": [3, 4],
        "categorical_split": one_of("multiway", "subset", "one_vs_rest"),
        "numeric_split": one_of("threshold", "threshold", "threshold", "range"),
        "gaps": one_of("best_side", "best_side", "largest", "fractional"),
        "min_samples_leaf": one_of(1, 1, 4),
        "max_depth": one_of(3, 7),
        "pruning": one_of((), (), "reduced_error", "cost_complexity(folds=2)"),
        "constraints": one_of((), (), "monotone({0: 1})") if is_regression else (),
    }


def assert_same_trees(one, other):
    for first, second in zip(one.get_facts()["trees"], other.get_facts()["trees"], strict=True):
        np.testing.assert_equal(to_json(first), to_json(second))
        np.testing.assert_equal(first._n_candidates, second._n_candidates)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_with_a_bin_for_each_value_it_grows_the_exact_tree(seed):
    rng = np.random.default_rng(seed)
    n_classes, n_values = rng.choice([0, 2, 2, 3, 12]), rng.choice([2, 9, 40])
    X, y = random_table(rng, rng.choice([12, 150, 1500]), n_values, n_classes)
    weights = [None, None, rng.integers(3, size=len(y)), rng.random(len(y))][rng.integers(4)]
    settings = random_settings(rng, not n_classes)
    kind = TreeClassifier if n_classes else TreeRegressor
    if seed % 3 == 0:
        kind, settings["n_trees"] = ForestClassifier if n_classes else ForestRegressor, 3
    with accelerator.forced(False):
        exact = kind(**settings).fit(X, y, weights)
    assert_same_trees(kind(bins=int(n_values), **settings).fit(X, y, weights), exact)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("least", [1, 300])
def test_counts_inherited_from_large_nodes_are_exact_on_any_threads(n_classes, least):
    rng = np.random.default_rng(n_classes)
    X, y = random_table(rng, 60_000, 30, n_classes)
    X[::7, 1] = np.nan
    settings = {"categorical": [3], "max_depth": 6, "min_samples_leaf": least}
    exact = TreeClassifier(**settings).fit(X, y)
    for n_jobs in 1, 3:
        assert_same_trees(TreeClassifier(bins=255, n_jobs=n_jobs, **settings).fit(X, y), exact)


@pytest.mark.parametrize("least", [1, 3])
@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
def test_the_loop_that_finds_best_cuts_agrees_with_the_criterion(kind, least, monkeypatch):
    rng = np.random.default_rng(least)
    X, y = random_table(rng, 1500, 200, 2 if kind is ForestClassifier else 0)
    X[::5, 1] = np.nan
    criterion = "gini" if kind is ForestClassifier else "variance"
    forest = kind(criterion, bins=64, n_trees=2, max_features=3, min_samples_leaf=least)
    for weights in None, rng.lognormal(sigma=4, size=len(y)):
        quick = pickle.loads(pickle.dumps(forest.fit(X, y.round(1), weights)))
        with monkeypatch.context() as patch:
            patch.setattr(scan_bins, "can_find_best_cuts", lambda board: False)
            forest.fit(X, y.round(1), weights)
        np.testing.assert_equal(quick.get_state(), forest.get_state())


def test_interpreted_loops_grow_the_same_tree():
    X, y = random_table(np.random.default_rng(1), 400, 250, 2)
    model = TreeClassifier(bins=255, categorical=[3], max_depth=3)
    with accelerator.forced(False):
        interpreted = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert str(interpreted) == str(model.fit(X, y))


def test_a_value_too_rare_for_the_sample_keeps_its_own_bin(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE", 16)
    X = np.arange(1000.0)[:, None] % 2
    X[617] = 5
    assert "x0 > 3 -> True" in str(TreeClassifier(bins=3).fit(X, X[:, 0] == 5))


def test_a_column_of_more_than_255_categories_is_served():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(400, size=3000), rng.integers(9, size=3000)])
    y = (X[:, 0] % 3 == 0) ^ (X[:, 1] > 6)
    exact, binned = (TreeClassifier(categorical=[0], bins=n).fit(X, y) for n in (None, 16))
    assert_same_trees(binned, exact)


def test_cuts_fall_only_between_bins():
    X = np.arange(1.0, 13)[:, None]
    assert str(TreeRegressor(bins=3).fit(X, X[:, 0])).splitlines() == [
        "all rows  [12 rows, 6.5]",
        "|-- x0 <= 4.5 -> 2.5  [4 rows]",
        "`-- x0 > 4.5  [8 rows, 8.5]",
        "    |-- x0 <= 8.5 -> 6.5  [4 rows]",
        "    `-- x0 > 8.5 -> 10.5  [4 rows]",
    ]


@treehood.split_shape(columns="number")
def thirds(values):
    n = values.x.shape[-1]
    return np.broadcast_to(np.arange(n) * 3 // n, values.x.shape)[..., None, :]


@pytest.mark.parametrize("shape", ["threshold", "range", thirds])
def test_training_rows_end_in_the_leaves_that_counted_them(shape):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 3)) ** [1, 5, -9]
    X[::11, 1] = np.nan
    model = TreeClassifier(bins=20, numeric_split=shape).fit(X, rng.random(3000) < X[:, 0] / 3)
    tree = model.tree_
    assert model.n_leaves_ > 100
    reached = np.bincount(model.apply(X), minlength=len(tree))
    np.testing.assert_array_equal(reached, tree.rows * tree.is_leaf)


def bins_of(X, n_bins):
    return BinSurvey.of(X, n_bins).choose_bins(treehood.as_table(X).encode()[0], Threads())


def test_every_cell_gets_the_bin_that_its_edges_say():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 6)) * [1, 1e-320, 4e307, 1, 1, 1]
    X[:, 3], X[:, 4], X[::2, 5] = np.exp(X[:, 3] * 50), np.nan, np.nan
    bins = bins_of(X, 255)
    with np.errstate(all="ignore"):
        codes = Codes.of(X, bins, Threads()).by_column
    for column, found, edges in zip(X.T, codes, np.split(bins.edges, bins.first[1:]), strict=False):
        wanted = np.where(np.isnan(column), len(edges) - 1, edges.searchsorted(column))
        np.testing.assert_array_equal(found, wanted)


def test_a_very_common_value_leaves_the_other_bins_to_the_rest():
    X = np.append(np.zeros(9000), np.arange(1.0, 1001))[:, None]
    assert bins_of(X, 100).sizes[0] > 95


@pytest.mark.parametrize("codes", [[-99999], [999], [-99999, -88888, 999], [20]])
@pytest.mark.parametrize("n_bins", [16, 255])
def test_a_repeated_value_far_from_all_others_has_its_own_bin(codes, n_bins):
    x = np.random.default_rng(0).normal(size=5000)
    x[100:110] += 40
    x[: 8 * len(codes)] = np.repeat(codes, 8)
    for code in codes:
        model = TreeClassifier(bins=n_bins).fit(x[:, None], x == code)
        assert model.score(x[:, None], x == code) == 1
    assert bins_of(x[:, None], n_bins).sizes[0] <= n_bins + 1


def test_a_code_that_the_sample_missed_has_its_own_bin(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE", 64)
    X = np.random.default_rng(0).normal(size=(5000, 1))
    X[[1, 4001]] = -99999
    survey = BinSurvey.joined(
        [BinSurvey.of(X[:3000], 16), BinSurvey.of(X[3000:], 16, first_row=3000)]
    )
    assert survey.sampled.min() > -9
    bins = survey.choose_bins(treehood.as_table(X).encode()[0], Threads())
    assert bins.values[0] == -99999 < bins.edges[0] < -9


def test_the_bins_do_not_depend_on_how_the_rows_are_chunked(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE", 100)
    X = np.random.default_rng(0).normal(size=(1000, 2)).round() * [1, 0] + [0, 1]
    X[:, 1] = np.random.default_rng(1).random(1000)
    parts = [BinSurvey.of(X[a:b], 16, first_row=a) for a, b in [(0, 7), (7, 400), (400, 1000)]]
    survey = BinSurvey.joined(parts)
    assert 50 <= len(survey.sampled) <= 100
    chunked = survey.choose_bins(treehood.as_table(X).encode()[0], Threads())
    np.testing.assert_array_equal(chunked.edges, bins_of(X, 16).edges)
    assert chunked.is_exact.tolist() == [True, False]


def test_a_forest_is_the_same_on_two_threads_and_after_loading(tmp_path):
    X, y = random_table(np.random.default_rng(0), 20_000, 1000, 2)
    one, two = (
        ForestClassifier(bins=32, n_trees=7, max_depth=5, n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert_same_trees(one, two)
    exact = ForestClassifier(n_trees=7, max_depth=5).fit(X, y)
    assert one.oob_error_ == pytest.approx(exact.oob_error_, abs=0.03)
    one.save(tmp_path / "forest.json")
    loaded = treehood.load(tmp_path / "forest.json")
    assert loaded.bins == 32
    np.testing.assert_array_equal(loaded.predict_proba(X), one.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "absolute_error"}, "'absolute_error'.* needs the rows themselves, and bins"),
        ({"numeric_split": "oblique"}, "'oblique'.* cuts across several columns, and bins"),
        *(({"bins": n}, "give a whole number from 2 to 65,535") for n in (1, 2.5, True, 10**6)),
    ],
)
def test_what_bins_cannot_serve_is_refused_by_name(settings, message):
    with pytest.raises(treehood.SettingError, match=message):
        TreeRegressor(**{"bins": 255} | settings).fit([[1, 2], [2, 1]], [0, 1])


def test_many_whole_labels_keep_their_type_and_order():
    y = np.array([7, 0, 300], np.int16)[np.arange(30_000) % 3]
    model = TreeClassifier(bins=4).fit(y[:, None], y)
    assert model.classes_.dtype == np.int16
    assert model.classes_.tolist() == [0, 7, 300]
    np.testing.assert_array_equal(model.predict(y[:, None]), y)


@pytest.mark.parametrize("name", ["gini", "variance"])
def test_a_criterion_that_was_never_called_can_start_on_bins(name):
    """Its first trials read the store, which the other tests' fits have usually done before."""
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    fresh = treehood.component("criterion", name).with_params()
    model = TreeClassifier if name == "gini" else TreeRegressor
    assert model(fresh, bins=8).fit(X, y).score(X, y) == 1
