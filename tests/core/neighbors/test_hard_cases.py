"""Small inputs on which other libraries have let their users down. Each runs on every search."""

import numpy as np
import pytest

import treehood
from treehood import DataError, KNNClassifier, KNNRegressor, TreehoodWarning

pytestmark = pytest.mark.usefixtures("every_index")

GAP = np.nan


def fit(rows, labels, k=1, weights=None, **settings):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    model = KNNClassifier(k, distance_ties="first", label_ties="first", **settings)
    return model.fit(rows, list(labels), weights)


def assert_finds(model, query, rows, distances=None):
    measured, found = model.kneighbors([query])
    assert found[0].tolist() == rows
    if distances is not None:
        assert measured[0].tolist() == pytest.approx(distances, abs=1e-9)


def assert_answers(model, query, label, shares):
    assert model.predict([query]).tolist() == [label]
    assert model.predict_proba([query])[0].tolist() == pytest.approx(shares, abs=1e-9)


def test_s06_a_row_of_no_weight_is_absent():
    model = fit([0, 4, 10], "abb", weights=[1, 0, 1])
    assert_finds(model, [3], [0])
    assert_answers(model, [3], "a", [1, 0])


def test_s06_a_weight_multiplies_a_vote():
    assert_answers(fit([0, 4, 10], "abb", 3, [3, 1, 1]), [3], "a", [3 / 5, 2 / 5])


@pytest.mark.parametrize(
    ("weights", "fault"),
    [([2, -1, 2], "negative"), ([0, 0, 0], "all zero"), ([1, GAP, 1], "not finite")],
)
def test_s06_bad_weights(weights, fault):
    with pytest.raises(DataError, match=f"weight.*{fault}"):
        fit([0, 0, 10], "abb", weights=weights)


def test_s09_nothing_to_learn_from():
    model = fit([(GAP, 1), (GAP, 2), (GAP, 8), (GAP, 9)], "aabb")
    assert model.kneighbors([(GAP, 1.4), (3, 8.6)])[1].tolist() == [[0], [3]]
    assert_answers(fit([1, 2], "aa"), [5], "a", [1])


def test_s13_distance_lost_to_cancellation():
    x, query = [4000000000, 4000000003, 4000000007], [4000000006]
    assert_finds(fit(x, "abc"), query, [2], [1])
    assert_finds(fit(x, "abc", 3), query, [2, 1, 0], [1, 3, 6])
    distances, rows = fit(x, "abc", 3).kneighbors([[0], query, [-1e12]])
    assert (rows[1].tolist(), distances[1].tolist()) == ([2, 1, 0], [1, 3, 6])


def test_s14_tied_distances():
    assert_finds(fit([1, -1, 1, -1, 0], "abcde", 2), [0], [4, 0])
    assert_finds(fit([1, -1, 1, -1, 0], "abcde", 3), [0], [4, 0, 1])


def test_s15_tied_vote():
    assert_answers(fit([0, 4], "ba", 2), [1], "a", [1 / 2, 1 / 2])
    assert_answers(fit([4, 0], "ab", 2), [1], "a", [1 / 2, 1 / 2])
    assert_answers(fit([0, 4], "ba", 2, vote="inverse_distance"), [1], "b", [1 / 4, 3 / 4])


@pytest.mark.parametrize("ties", ["all", "first"])
def test_s16_only_exact_matches_vote(ties):
    model = KNNRegressor(3, vote="inverse_distance", distance_ties=ties)
    assert model.fit([[2], [2], [3]], [10, 20, 90]).predict([[2]]).tolist() == [15]


def test_s17_k_larger_than_the_table():
    with pytest.warns(TreehoodWarning, match="k = 4 .* 3 training rows"):
        model = fit([1, 2, 3], "aab", 4)
    assert_finds(model, [1], [0, 1, 2], [0, 1, 2])
    assert_answers(model, [1], "a", [2 / 3, 1 / 3])


def test_s18_no_column_in_common():
    model = fit(
        [(1, GAP), (GAP, 5), (GAP, 9)],
        "abb",
        3,
        vote="inverse_distance",
        distance="euclidean(gaps='skip')",
    )
    assert_finds(model, (GAP, 8), [2, 1, 0], [2**0.5, 18**0.5, np.inf])
    assert_answers(model, (GAP, 8), "b", [0, 1])
    assert_finds(model, (GAP, GAP), [0, 1, 2], [np.inf] * 3)
    assert_answers(model, (GAP, GAP), "b", [1 / 3, 2 / 3])


@pytest.mark.parametrize("copies", [1, 25])
def test_s19_a_distance_that_is_no_metric(copies):
    def squared(u, v):
        return ((u - v) ** 2).sum(axis=-1)

    model = fit([0, 10, 13, 14] * copies, "aabb" * copies, distance=squared)
    assert_finds(model, [11], [1], [1])
    assert_answers(model, [11], "a", [1, 0])


def test_s20_gower():
    rows = [(-30, "red", 5), (-10, "blue", 5), (-20, "blue", 5), (None, "blue", 5)]
    model = fit(rows, "abcd", 4, distance="gower(gaps='skip')")
    expected = [3 / 10, 11 / 30, 7 / 15, 1 / 2]
    assert_finds(model, (-12, "red", 5), [0, 1, 2, 3], expected)
    together = model.kneighbors([(-12, "red", 5), (970, "red", 5)])[0]
    assert together[0].tolist() == pytest.approx(expected, abs=1e-9)


def test_s21_cosine_of_a_zero_vector():
    model = fit([(0, 0), (1, 0), (-1, 0)], "abc", 3, distance="cosine")
    assert_finds(model, (2, 0), [1, 0, 2], [0, 1, 2])
    assert_finds(model, (0, 0), [0, 1, 2], [1, 1, 1])


def test_s22_gaps_reach_a_distance_in_plain_python():
    def costly_gaps(u, v):
        return sum(10 if a != a or b != b else abs(a - b) for a, b in zip(u, v, strict=True))

    with pytest.warns(TreehoodWarning, match="costly_gaps.*one case at a time"):
        model = fit([(1, GAP), (4, 4), (GAP, GAP)], "abc", 3, distance=costly_gaps)
    assert_finds(model, (1, 2), [1, 0, 2], [5, 10, 20])


def test_s22_a_distance_gets_whole_blocks():
    calls = []

    def difference(u, v):
        calls.append(1)
        return np.abs(u - v).sum(axis=-1)

    model = fit(range(2000), "ab" * 1000, distance=difference)
    rows = model.kneighbors(np.arange(0.25, 2000, 4)[:, None])[1]
    assert rows.ravel().tolist() == list(range(0, 2000, 4))
    assert len(calls) <= 500


@pytest.mark.parametrize("y", [[1, "1"], np.array([1, "1"], object)], ids=["list", "array"])
def test_s23_labels_of_mixed_type(y):
    with pytest.raises(DataError, match=r"\by\b.*int.*(str|text)"):
        KNNClassifier(1).fit([[0], [1]], y)


def test_s24_columns_changed_at_predict():
    model = KNNClassifier(1).fit({"u": [0, 9], "v": [9, 0]}, ["a", "b"])
    assert model.predict({"v": [9, 0], "u": [0, 9]}).tolist() == ["a", "b"]
    assert model.predict({"w": [1, 2], "u": [0, 9], "v": [9, 0]}).tolist() == ["a", "b"]
    with pytest.raises(DataError, match="lacks the column 'v'"):
        model.predict({"u": [0, 9]})


def test_s25_infinity_in_a_feature():
    finite, infinite = ({"size": [1, 2], "ratio": [1, last]} for last in (2, np.inf))
    with pytest.raises(DataError, match=r"'ratio'.*infinite"):
        KNNClassifier(1).fit(infinite, ["a", "b"])
    with pytest.raises(DataError, match=r"'ratio'.*infinite"):
        treehood.learner("knn", k=1).fit(finite, ["a", "b"]).predict(infinite)
