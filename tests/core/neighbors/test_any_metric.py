"""Indexes that call the distance, lower bounds, learned models, and distances on text."""

import pickle

import attrs
import numpy as np
import pytest

import treehood
from tests.core.neighbors.samples import sample
from treehood import KNNClassifier, NearestNeighbors, PluginError, SettingError, pairwise
from treehood_lab import check

pytestmark = pytest.mark.filterwarnings("ignore:No value in", "ignore:The model uses")


@treehood.index(exact=True, needs_metric=True)
def pivot(points, measure):
    """Only a point about as far from the first as the query is can be near to it."""
    from_pivot = measure(points, points[0])

    def search(queries, k):
        reach = measure(queries[:, None], points[:k]).max(axis=1, keepdims=True)
        least = np.abs(measure(queries, points[0])[:, None] - from_pivot)
        return np.where(least <= reach + 1e-9, np.arange(len(points)), -1)

    return search


def reload(model, folder):
    model.save(folder / "m.json")
    return treehood.load(folder / "m.json"), pickle.loads(pickle.dumps(model))


def assert_same_neighbours(one, other, queries, radius):
    np.testing.assert_array_equal(one.kneighbors(queries), other.kneighbors(queries))
    ours, theirs = (model.radius_neighbors(queries, radius)[1] for model in (one, other))
    assert list(map(list, ours)) == list(map(list, theirs))


@pytest.mark.parametrize("distance", ["euclidean", "gower(gaps='skip')", "jaccard"])
def test_a_metric_index_serves_categories_and_gaps(distance):
    for seed in range(8):
        table = sample(seed, 60)
        indexed = table.fit(KNNClassifier, 3, distance=distance, index=pivot)
        plain = table.fit(KNNClassifier, 3, distance=distance)
        for queries in table.queries, None:
            assert_same_neighbours(indexed, plain, queries, 0.4)


def test_a_metric_index_gets_the_rows_untransformed_and_refuses_what_is_no_metric():
    seen = []

    @treehood.index()
    def spy(points, measure):
        seen.extend([points.tolist(), measure(points[0], points[1])])
        return lambda queries, k: np.zeros((len(queries), 1), int)

    NearestNeighbors(1, distance="cosine", index=spy).fit([[3, 0], [0, 4]])
    assert seen == [[[3, 0], [0, 4]], 1]
    with pytest.raises(SettingError, match="needs a distance that declares metric=True"):
        NearestNeighbors(1, distance="cosine", index=pivot).fit([[3, 0], [0, 4]])


def make_costly(n_pairs, lower_bound=lambda u, v: np.abs(u - v)[..., :2].sum(axis=-1)):
    @treehood.distance(lower_bound=lower_bound)
    def costly(u, v):
        apart = np.abs(u - v).sum(axis=-1)
        n_pairs.append(apart.size)
        return apart

    return costly


@pytest.mark.parametrize("k", [1, 7, 600])
def test_a_lower_bound_spares_most_pairs_and_changes_no_neighbour(k):
    X = (np.random.default_rng(0).normal(size=(600, 3)) * [8, 8, 1]).round()
    n_pairs = []
    bounded = NearestNeighbors(k, distance=make_costly(n_pairs)).fit(X)
    plain = NearestNeighbors(k, distance="manhattan").fit(X)
    n_pairs.clear()
    assert_same_neighbours(bounded, plain, X[:100] + 1, 3)
    assert k == 600 or sum(n_pairs) < 0.05 * 2 * 100 * 600


def test_a_bound_that_is_too_high_is_refused():
    distance = make_costly([], lambda u, v: 2 * np.abs(u - v).sum(axis=-1))
    with pytest.raises(PluginError, match="lower_bound of 2 for two rows that are 1 apart"):
        NearestNeighbors(1, distance=distance).fit([[0], [5]]).kneighbors([[1]])
    assert "Its lower_bound gives" in str(check(distance))


def _learn_trees(X, y):
    trees = [treehood.TreeClassifier(max_depth=depth).fit(X, y) for depth in (1, 2, 3)]
    return {"first": trees[0], "others": trees[1:]}


def _find_leaves(rows, learned):
    flat = rows.reshape(-1, rows.shape[-1])
    with treehood.inner_fits():
        leaves = [tree.apply(flat) for tree in (learned["first"], *learned["others"])]
    return np.stack(leaves, axis=-1).reshape(*rows.shape[:-1], -1)


@treehood.distance(learn=_learn_trees)
def proximity(u, v, learned):
    return (_find_leaves(u, learned) != _find_leaves(v, learned)).mean(axis=-1)


def test_learned_models_are_saved_and_loaded(tmp_path, own_registry):
    treehood.register(proximity)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    model = KNNClassifier(distance="proximity").fit(X, X[:, 0] * X[:, 1] > 0)
    assert len(np.unique(model.kneighbors(X, 80)[0])) == 4
    for other in reload(model, tmp_path):
        assert_same_neighbours(model, other, X + 0.1, 0.5)
    assert check(proximity)


@treehood.distance(text=True, metric=True, gaps=False)
def letters(u, v, strings):
    """How many of the letters a to z are in one word of the first column, and not in the other."""
    has = np.array(
        [[letter in word for letter in "abcdefghijklmnopqrstuvwxyz"] for word in strings[0]]
    )
    assert min(u.min(), v.min()) >= 0
    return (has[u[..., 0].astype(int)] != has[v[..., 0].astype(int)]).sum(axis=-1)


WORDS = ["".join(np.random.default_rng(n).choice(list("abcdefghijklmnop"), 6)) for n in range(40)]


@pytest.mark.parametrize("index", ["auto", pivot])
def test_new_text_gets_codes_of_its_own_in_every_call(index, tmp_path, own_registry):
    treehood.register(letters)
    treehood.register(pivot)
    table = {"name": WORDS, "id": np.arange(40)}
    model = KNNClassifier(1, distance="letters", index=index, n_jobs=2).fit(table, np.arange(40))
    assert model.identifiers_ == ()
    for one in model, *reload(model, tmp_path):
        for ending in "z", "xy":
            names = [WORDS[3], WORDS[9] + ending, WORDS[5] + ending, WORDS[9] + ending]
            distances, rows = one.kneighbors({"name": names, "id": [0] * 4})
            assert rows[:, 0].tolist() == [3, 9, 5, 9]
            assert distances[:, 0].tolist() == [0] + [len(ending)] * 3


def test_strings_are_the_training_values_and_then_the_new_ones():
    seen = []

    @treehood.distance(text=True, learn=lambda strings: {"n_known": len(strings[1])})
    def spy(u, v, learned, strings):
        seen.append(([list(words) for words in strings], learned["n_known"]))
        return np.isnan(u[..., 1] - v[..., 1]) * 1.0

    found = pairwise([[1, "z"], [1, None], [1, "a"]], [[1, "b"], [2, "a"]], spy)
    assert seen[-1] == ([[], ["a", "b", "z"]], 2)
    assert found[:, 0].tolist() == [0, 1, 0]
    with pytest.raises(PluginError, match="must declare text=True"):
        attrs.evolve(spy, text=False)


def test_check_covers_the_declarations():
    assert check(pivot, letters, make_costly([]))
    assert "declare needs_metric=True" in str(check(attrs.evolve(pivot, needs_metric=False)))
    knows_no_new_text = treehood.distance(text=True, learn=lambda strings: {"n": len(strings[0])})(
        letters_by_table
    )
    assert "IndexError" in str(check(knows_no_new_text))

    @treehood.index(exact=True, ties=True, radius=True, minkowski=[2])
    def ignores_radius(points):
        def search(queries, k, room, radius=0):
            apart = np.linalg.norm(queries[:, None] - points, axis=-1)
            kth = np.sort(apart, axis=1)[:, k - 1 : k]
            return np.where(apart <= kth * (1 + 1e-9), np.arange(len(points)), -1)

        return search

    assert "It declares radius=True, but finds" in str(check(ignores_radius))


def letters_by_table(u, v, learned):
    known = np.arange(learned["n"])
    return np.abs(known[u[..., 0].astype(int)] - known[v[..., 0].astype(int)])
