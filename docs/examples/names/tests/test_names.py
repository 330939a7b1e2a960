import numpy as np

import treehood
from treehood_lab import check

RNG = np.random.default_rng(0)
NAMES = ["".join(RNG.choice(list("abcdefghiklmnoprstu"), 12)) for _ in range(300)]


def misspell(name):
    place = RNG.integers(len(name) - 1)
    return name[:place] + RNG.choice(["", "x", name[place] * 2]) + name[place + 1 :]


def test_misspelt_duplicates_are_found_and_nothing_else():
    table = {"name": NAMES + [misspell(name) for name in NAMES[:20]]}
    finder = treehood.NearestNeighbors(distance="spelling").fit(table)
    found = finder.radius_neighbors(radius=0.2)[1]
    assert [rows.tolist() for rows in found[:300]] == [[300 + n] for n in range(20)] + [[]] * 280


def test_a_loaded_model_knows_new_spellings(tmp_path):
    table = {"name": NAMES, "town": ["Oslo", "Rome"] * 150}
    model = treehood.KNNClassifier(1, distance="spelling").fit(table, np.arange(300) % 7)
    model.save(tmp_path / "model.json")
    asked = {"name": [misspell(name) for name in NAMES], "town": ["Olso", None] * 150}
    assert (treehood.load(tmp_path / "model.json").predict(asked) == np.arange(300) % 7).all()


def test_a_distance_by_hand():
    found = treehood.pairwise([["Jon"], ["JOHN"], [None]], [["John"]], "spelling")
    assert found.tolist() == [[0.25], [0], [1]]


def test_the_contract():
    report = check(treehood.component("distance", "spelling"))
    assert report, report
