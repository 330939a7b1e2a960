import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from treehood import DataError, SettingError
from treehood_lab.studies import Splits, grids

codes = st.lists(st.integers(0, 5), min_size=8, max_size=40).map(np.array)
quick = settings(max_examples=40)


@quick
@given(codes, st.integers(2, 8))
def test_stratified_folds_hold_each_row_out_once_and_share_every_class(y, k):
    folds = Splits(folds=k).of(y)
    assert sorted(np.concatenate([f.test for f in folds])) == list(range(len(y)))
    counts = np.array([np.bincount(y[f.test], minlength=6) for f in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1
    assert all(sorted([*f.train, *f.test]) == list(range(len(y))) for f in folds)


@quick
@given(codes.filter(lambda g: len(set(g)) > 2), st.sampled_from([2, None, "loo", 0.3]))
def test_no_group_is_on_both_sides_and_no_training_row_is_later(unit, way):
    splits = Splits(holdout=way) if way == 0.3 else Splits(folds=way)
    y = np.arange(len(unit)) % 2
    for fold in splits.of(y, groups=unit):
        assert len(fold.test) * len(fold.train)
        assert not set(unit[fold.train]) & set(unit[fold.test])
    for fold in splits.of(y, times=unit):
        assert unit[fold.train].max() < unit[fold.test].min()


def test_consecutive_folds_are_scikit_learns():
    ours = Splits(folds=4, consecutive=True).of(np.zeros(14))
    assert [f.test.tolist() for f in ours] == [t.tolist() for _, t in KFold(4).split(range(14))]


def test_repeats_differ_and_the_seed_fixes_them():
    def held(seed):
        return [f.test.tolist() for f in Splits(train=10, holdout=6, repeats=3, seed=seed).of(y)]

    y = np.arange(30) % 2
    assert held(1) == held(1) != held(2)
    assert len(set(map(tuple, held(1)))) == 3
    [fold] = Splits(train=10, holdout=6).of(y)
    assert (y[fold.train].sum(), y[fold.test].sum(), len({*fold.train, *fold.test})) == (5, 3, 16)


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 11}, "too many"),
        ({"folds": 2, "holdout": 0.5}, "not both"),
        ({"holdout": 1.5}, "share between"),
        ({"holdout": 10}, "too few"),
        ({"folds": "loo", "repeats": 2}, "would be the same"),
        ({"folds": [0] * 10}, "same fold"),
        ({"repeats": 10**9}, "10,000"),
    ],
)
def test_impossible_splits_are_refused(way, words):
    with pytest.raises((SettingError, DataError), match=words):
        Splits(**way).of(np.arange(10) % 2)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0..3,none", [0, 1, 2, 3, None]),
        ("0..0.3:0.1", [0.0, 0.1, 0.2, 0.3]),
        ("1..9:x2", [1, 2, 4, 8]),
        ("-1..1", [-1, 0, 1]),
        ("1,1,true", [1, True]),
        ("f(a=1, b=2), g", ["f(a=1, b=2)", "g"]),
    ],
)
def test_values_are_read_as_written(text, values):
    assert repr(grids.axes(f"x={text}")) == repr({"x": values})


@pytest.mark.parametrize(
    "text", ["x", "x=", "=1", "x=3..1", "x=1..", "x=0..0.5", "x=0..9:x2", "x=1..2:0", "x=1..1e99"]
)
def test_unclear_or_endless_values_are_refused(text):
    with pytest.raises(SettingError):
        grids.axes(text)


def test_random_search_draws_distinct_combinations_from_a_grid_too_large_to_list():
    huge = {key: list(range(1000)) for key in "abcdefgh"}
    drawn = grids.combinations(huge, 20, seed=1)
    assert len({tuple(one.values()) for one in drawn}) == 20
    assert drawn == grids.combinations(huge, 20, seed=1) != grids.combinations(huge, 20, seed=2)
    with pytest.raises(SettingError, match="--tries"):
        grids.combinations(huge)
