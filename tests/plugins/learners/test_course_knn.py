"""The course learners give the handouts' figures."""

import numpy as np
import pytest

import treehood

# Mistakes for k from 1 to 10: on the training rows, the validation rows, and ten folds of both.
CMU = {
    "euclidean": ["0 4 4 3 3 4 3 5 4 5", "2 2 1 1 1 1 1 0 0 0", "7 8 5 5 5 6 6 6 4 5"],
    "manhattan": ["0 4 4 5 4 5 4 5 4 5", "2 2 1 2 2 2 1 1 1 1", "8 11 6 8 9 10 8 8 6 8"],
}


def read(path):
    return np.asarray(treehood.read_table(path), float)


def mistakes(name, known, asked, **settings):
    model = treehood.learner(name, **settings).fit(known[:, :-1], known[:, -1])
    return int((model.predict(asked[:, :-1]) != asked[:, -1]).sum())


def in_folds(name, rows, **settings):
    fold = np.minimum(np.arange(len(rows)) // (len(rows) // 10), 9)
    return sum(mistakes(name, rows[fold != n], rows[fold == n], **settings) for n in range(10))


@pytest.fixture
def iris(shared):
    return [read(shared / f"course/cmu-knn/iris_{part}.csv") for part in ("train", "val", "test")]


@pytest.mark.parametrize("distance", CMU)
def test_cmu_at_every_k(iris, distance):
    train, validation, _ = iris
    found = [
        [mistakes("cmu_knn", train, rows, k=k, distance=distance) for rows in iris]
        + [in_folds("cmu_knn", np.vstack([train, validation]), k=k, distance=distance)]
        for k in range(1, 11)
    ]
    lines = [" ".join(map(str, line)) for line in zip(*found, strict=True)]
    assert lines.pop(2) == " ".join("0" * 10)
    assert lines == CMU[distance]


def test_cmu_at_large_k(iris):
    train, validation, test = iris
    for known, expected in (train, [0, 1, 4, 6]), (np.vstack([train, validation]), [0, 0, 2, 3]):
        assert [mistakes("cmu_knn", known, test, k=k) for k in (1, 20, 40, 60)] == expected


def test_pomona(shared):
    rows = read(shared / "course/pomona/titanic-train.real.csv")
    assert (in_folds("pomona_knn", rows), in_folds("pomona_knn", rows, scale="standard")) == (
        262,
        176,
    )
