import attrs
import numpy as np
import pytest
from treehood_vantage import canberra

import treehood
from treehood_lab import check

X = np.random.default_rng(0).lognormal(size=(4000, 3)).round(1)  # with copies, and ties
QUERIES = X[:200] + 0.1


def test_it_finds_what_every_pair_does_also_once_loaded(tmp_path):
    plain = treehood.NearestNeighbors(distance="canberra", index="every_pair").fit(X)
    model = treehood.NearestNeighbors(distance="canberra", index="vantage").fit(X)
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"):
        np.testing.assert_array_equal(one.kneighbors(QUERIES), plain.kneighbors(QUERIES))
        found = one.radius_neighbors(QUERIES, 0.2)[1]
        assert list(map(list, found)) == list(map(list, plain.radius_neighbors(QUERIES, 0.2)[1]))


def test_it_measures_few_of_the_pairs():
    sizes = []

    def counted(u, v):
        apart = canberra(u, v)
        sizes.append(apart.size)
        return apart

    distance = attrs.evolve(canberra, function=counted)
    model = treehood.NearestNeighbors(distance=distance, index="vantage").fit(X)
    sizes.clear()
    model.kneighbors(QUERIES)
    assert sum(sizes) < 0.25 * len(X) * len(QUERIES)


def test_a_distance_that_is_no_metric_is_refused():
    with pytest.raises(treehood.SettingError, match="metric=True"):
        treehood.NearestNeighbors(distance="cosine", index="vantage").fit(X)


@pytest.mark.parametrize(("kind", "name"), [("distance", "canberra"), ("index", "vantage")])
def test_the_contract(kind, name):
    report = check(treehood.component(kind, name))
    assert report, report
