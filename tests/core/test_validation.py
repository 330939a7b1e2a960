import numpy as np
import pytest

import treehood


@pytest.mark.parametrize(("n_rows", "n_folds", "expected"), [(23, 5, 5), (3, 5, 3), (1, 5, 0)])
def test_folds_divide_the_rows_and_each_label_evenly(n_rows, n_folds, expected):
    y = np.arange(n_rows) % 4 // 3
    folds = treehood.stratified_folds(y, n_folds, np.random.default_rng(0))
    assert len(folds) == expected
    if folds:
        assert sorted(np.concatenate(folds)) == list(range(n_rows))
        assert np.ptp([np.bincount(y[fold], minlength=2) for fold in folds], axis=0).max() <= 1


def test_a_loss_neither_wraps_round_nor_matches_labels_of_another_type():
    small = np.array([0, 200], np.uint8)
    assert treehood.loss(small, small[::-1], "regression").tolist() == [40_000, 40_000]
    assert treehood.loss(["0", "1"], [0, 1], "classification").tolist() == [1, 1]
