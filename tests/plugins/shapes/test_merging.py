"""CHAID's merging, against a plain loop over SciPy's test."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency

import treehood
from treehood import Values
from treehood_criteria.significance import surprise
from treehood_shapes.merging import merged, merged_intervals


def merge_slowly(counts, list_pairs, least):
    groups = [[value] for value in range(len(counts))]

    def test(pair):
        table = np.array([counts[group].sum(axis=0) for group in pair])
        return chi2_contingency(table, correction=False).pvalue

    while len(groups) > 2:
        pairs = list(list_pairs(groups))
        small = [pair for pair in pairs if min(counts[group].sum() for group in pair) < least]
        due = [pair for pair in pairs if test(pair) > 0.05] or small
        if not due:
            break
        kept, gone = max(due, key=test)
        groups.remove(gone)
        kept += gone
    return [next(group[0] for group in groups if value in group) for value in range(len(counts))]


def with_the_gap(groups):
    if groups[-1] != [5]:
        return pairwise(groups)
    return [*pairwise(groups[:-1]), *((group, groups[-1]) for group in groups[:-1])]


@pytest.mark.parametrize("least", [1, 80])
@pytest.mark.parametrize(
    ("shape", "last", "list_pairs"),
    [
        (merged, 5, lambda groups: combinations(groups, 2)),
        (merged_intervals, 5, pairwise),
        (merged_intervals, np.nan, with_the_gap),
    ],
)
def test_against_the_loop(shape, last, list_pairs, least):
    counts = np.random.default_rng(0).integers(1, 25, (8, 6, 3)) ** 2 // 8 + 1.0
    x = np.tile([0, 1, 2, 3, 4, last], (8, 1))
    found = shape(Values(x=x, counts=counts, rows=counts.sum(axis=-1)), rows=least)
    expected = [merge_slowly(table, list_pairs, least) for table in counts]
    assert found.branch[:, 0].clip(max=5).tolist() == expected
    assert len({len(set(groups)) for groups in expected}) > 1


@pytest.mark.parametrize(
    ("shape", "last", "ways"),
    [(merged, 4, 25), (merged_intervals, 4, 6), (merged_intervals, np.nan, 12)],
)
def test_kasss_multipliers_for_five_values_in_three_groups(shape, last, ways):
    counts = 30 * np.eye(3)[[0, 0, 1, 2, 2]]
    values = Values(x=np.array([0, 1, 2, 3, last]), counts=counts, rows=counts.sum(axis=-1))
    assert shape(values).n_candidates == ways


def test_many_values_start_in_groups():
    x = np.arange(400)
    model = treehood.learner("chaid").fit({"x": x / 2}, (x >= 120) & (x < 280))
    assert [str(child.condition) for child in model.tree_.node(0).children] == [
        "x <= 59.75",
        "59.75 < x <= 139.75",
        "x > 139.75",
    ]
    kinds = [f"k{kind}" for kind in np.r_[np.arange(90), np.arange(300) % 3]]
    y = [kind == "k1" for kind in kinds]
    assert treehood.learner("chaid").fit({"kind": kinds}, y).score({"kind": kinds}, y) == 1


def test_p_values_too_small_for_a_float_are_still_in_order():
    def table(n):
        return np.array([[n, 0.0], [0, n], [0, 0.001]])  # chi-square is 2n, and ln p is -n

    sizes = [5, 600, 800, 50_000]
    assert [surprise(table(n)) for n in sizes] == pytest.approx(sizes, rel=1e-3)
    assert surprise(np.array([[3.0, 1], [1, 3]])) == pytest.approx(-chi2.logsf(2, 1))


def test_chaid_charges_a_column_for_its_many_values():
    y = list("a" * 14 + "b" * 6 + "a" * 6 + "b" * 14)  # p = 0.011 for the two halves
    halves, eighths = np.repeat(list("pq"), 20), np.array(list("abcd" * 5 + "efgh" * 5))
    chaid = treehood.learner("chaid", max_depth=1)
    assert chaid.fit({"eighths": eighths}, y).n_leaves_ == 1
    assert chaid.fit({"eighths": eighths, "halves": halves}, y).tree_.node(0).column == "halves"
