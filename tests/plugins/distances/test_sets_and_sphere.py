"""`jaccard` against SciPy's, and `haversine` against scikit-learn's."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from treehood import DataError, NearestNeighbors, SettingError, pairwise
from treehood_compiled import accelerator

HAS = np.random.default_rng(0).random((40, 6)) < [0, 0.2, 0.3, 0.3, 0.4, 0.1]
FORMS = {
    "counts": lambda has: has * 3,
    "truths": lambda has: has.tolist(),
    "words": lambda has: np.where(has, "Yes", "No").tolist(),
    "y and n": lambda has: np.where(has, "Y", "N").tolist(),
    "t and f": lambda has: np.where(has, "t", "f").tolist(),
    "blanks": lambda has: np.where(has, "x", None).tolist(),
}


@pytest.mark.filterwarnings("ignore:No value in", "ignore:The model uses")
@pytest.mark.parametrize("form", FORMS)
def test_jaccard_however_the_items_are_marked(form):
    known, asked = HAS[:30].copy(), HAS[30:].copy()
    known[:, 1] = True  # so the queries have a value that training never saw
    asked[0, 0] = form != "blanks"
    X, Y = ({f"c{n}": FORMS[form](has[:, n]) for n in range(6)} for has in (asked, known))
    np.testing.assert_allclose(pairwise(X, Y, "jaccard"), cdist(asked, known, "jaccard"))


def test_jaccard_takes_each_category_for_an_item():
    rows = [["red", "S", 0], ["red", "L", 0], ["blue", "L", 1], [None, None, 0]]
    assert pairwise(rows, distance="jaccard")[0].tolist() == [0, 2 / 3, 1, 1]


@pytest.mark.parametrize("index", ["every_pair", "kd_tree"])
def test_haversine(index):
    rng = np.random.default_rng(0)
    places = rng.uniform([-90, -180], [90, 180], (300, 2))
    places[:4] = [[10, 179.9], [10, -179.9], [89.9, 0], [89.9, 180]]
    expected = 6371 * haversine_distances(np.radians(places))
    np.testing.assert_allclose(pairwise(places, distance="haversine"), expected, 1e-9)
    named = {"lon": places[:, 1], "Latitude": places[:, 0]}
    with accelerator.forced(False):
        rows = NearestNeighbors(2, distance="haversine", index=index).fit(named).kneighbors()[1]
    assert rows.tolist() == expected.argsort(axis=1)[:, 1:3].tolist()


@pytest.mark.parametrize("names", ["lat lon", "y x", "north lng", "plate_lat plate_long"])
def test_haversine_reads_the_order_from_the_names(names):
    latitude, longitude = names.split()
    cities = {longitude: [-0.13, 2.35], latitude: [51.51, 48.86]}
    assert pairwise(cities, distance="haversine")[0, 1] == pytest.approx(343, abs=1)


def test_haversine_refuses_what_is_no_place():
    with pytest.raises(SettingError, match="takes two columns"):
        pairwise([[1, 2, 3]], distance="haversine")
    with pytest.raises(DataError, match="latitude of 151"):
        pairwise([[151, -34]], [[0, 0]], "haversine")
    with pytest.raises(SettingError, match="radius=0"):
        pairwise([[1, 2]], distance="haversine(radius=0)")
