"""What pruners, tuned learners and studies share to judge answers: folds, and a row's loss."""

from typing import Any

import numpy as np

from treehood.arrays import Floats, Ints


def stratified_order(y: Any, rng: np.random.Generator) -> Ints:
    """Row numbers in order of their target, shuffled where it is equal.

    Rows taken from it at even steps have a fair share of every label, or range of numbers.
    """
    rows = rng.permutation(len(y))
    return rows[np.asarray(y)[rows].argsort(kind="stable")]


def stratified_folds(y: Any, n_folds: int, rng: np.random.Generator) -> list[Ints]:
    """Each fold's row numbers, dealt like cards from `stratified_order`.

    No fold is empty, so few rows make fewer folds. One row makes none: nothing is left to train on.

    >>> y = np.array(list("aaaabb"))
    >>> ["".join(y[fold]) for fold in stratified_folds(y, 2, np.random.default_rng(0))]
    ['aab', 'aab']
    """
    order = stratified_order(y, rng)
    return [order[first::n_folds] for first in range(min(n_folds, len(y)))] if len(y) > 1 else []


def weigh_labels(totals: Floats, costs: Floats | None) -> Floats:
    """How much each label saves beside the worst answers, given `totals[case, class]`.

    The label that saves most has the least expected cost. Without costs, it is the commonest.
    """
    return totals if costs is None else totals @ (costs.max(axis=1, keepdims=True) - costs)


def loss(answers: Any, y: Any, task: str) -> Floats:
    """For each row: 1 for a wrong label and 0 for the right one; in regression, the squared error.

    >>> loss(["a", "b"], ["a", "a"], "classification"), loss([1, 5], [1, 2], "regression")
    (array([0., 1.]), array([0., 9.]))
    """
    if task == "regression":
        return np.asarray(np.subtract(y, answers, dtype=np.float64) ** 2)
    return np.asarray(np.asarray(answers) != np.asarray(y), np.float64)
