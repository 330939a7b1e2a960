"""One tree over a real Dask cluster on loopback is the tree that memory gives."""

import os
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.plugins.compiled.test_binned import assert_same_trees
from treehood import ForestClassifier, TreeClassifier, TreeRegressor

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

COLUMNS = ["size", "age", "town", "day"]


def make_frame(n_rows=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "age": rng.integers(9, size=n_rows) * 1.0,
            "town": np.sort(rng.choice(["Ayr", "Bath", "Cork", "Diss"], n_rows))[::-1],
            "day": np.datetime64("2020-01-01") + rng.integers(400, size=n_rows).astype("m8[D]"),
            "weight": rng.random(n_rows) * (np.arange(n_rows) >= n_rows // 3),
        }
    )
    frame["price"] = frame["size"] + frame.age / 4 + (frame.town == "Bath") + rng.random(n_rows)
    frame["grade"] = np.where(frame.price > 2, "high", "low")
    frame.loc[n_rows - 20 :, "grade"] = "odd"  # a class that one partition has
    frame.loc[: n_rows // 3, "age"] = np.nan  # a partition with nothing but gaps
    frame.loc[::17, "town"] = None
    return frame


FRAME = make_frame()
LAZY = dd.from_pandas(FRAME, npartitions=3)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture
def in_process():
    """The same tasks, without the cost of a cluster's round trips."""
    with dask.config.set(scheduler="synchronous"):
        yield


def fit_both_ways(model, target, weight=None, lazy=LAZY, **validation):
    def fit(frame):
        copy = type(model)(**model.get_params())
        return copy.fit(frame[COLUMNS], frame[target], weight and frame[weight], **validation)

    there, here = fit(lazy), fit(lazy.compute())
    assert here.n_leaves_ > 2
    assert there.schema_ == here.schema_
    return there, here


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(max_depth=4),
        TreeClassifier("gain_ratio", max_depth=3, categorical_split="subset", min_samples_leaf=9),
        TreeClassifier(max_depth=3, class_weight={"odd": 7}, pruning="max_leaves(5)"),
        TreeRegressor(max_depth=3, numeric_split="range"),
        TreeRegressor(max_depth=3, constraints="monotone({'size': 1})"),
    ],
    ids=repr,
)
def test_the_tree_is_the_one_that_memory_gives(model, weight):
    target = "price" if model.task == "regression" else "grade"
    assert_same_trees(*fit_both_ways(model.set_params(bins=16), target, weight))


@pytest.mark.usefixtures("in_process")
def test_unequal_weights_count_for_as_many_rows_as_in_memory():
    seen = []

    @treehood.split_shape(columns="category")
    def first_apart(values):
        seen.append(np.array(values.effective_rows))
        return (np.arange(values.x.shape[-1]) > 0) * np.ones_like(values.x, int)[..., None, :]

    model = TreeClassifier(bins=16, max_depth=1, categorical_split=first_apart)
    model.fit(FRAME[["town"]], FRAME.grade, FRAME.weight)
    here = seen[-1]
    seen.clear()
    model.fit(LAZY[["town"]], LAZY.grade, LAZY.weight)
    assert here.sum() < 0.9 * np.count_nonzero(FRAME.weight)
    np.testing.assert_allclose(seen[-1], here, rtol=1e-13)  # they add in another order


@pytest.mark.usefixtures("in_process")
def test_many_partitions_some_empty_give_the_same_tree():
    lazy = dd.from_pandas(FRAME, npartitions=11)
    lazy = lazy[lazy.town != "Cork"]
    assert_same_trees(*fit_both_ways(TreeClassifier(bins=16, max_depth=2), "grade", lazy=lazy))


@pytest.mark.usefixtures("in_process")
def test_weights_that_count_as_rows_and_validation_rows_are_served():
    model = TreeClassifier(bins=16, max_depth=3, class_weight="balanced")
    model.set_params(stopping="chi_square", pruning="reduced_error")
    there, here = fit_both_ways(model, "grade", X_val=FRAME[COLUMNS][::2], y_val=FRAME.grade[::2])
    assert str(there) == str(here)


@pytest.mark.usefixtures("in_process")
def test_a_dask_array_is_fitted_and_answered():
    import dask.array

    X, y = FRAME[["size", "age"]].to_numpy(), FRAME.grade.to_numpy() == "high"
    lazy, lazy_y = dask.array.from_array(X, (250, 1)), dask.array.from_array(y, 250)
    model = TreeClassifier(bins=16, max_depth=2).fit(lazy, lazy_y)
    assert_same_trees(model, TreeClassifier(bins=16, max_depth=2).fit(X, y))
    np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(X))
    np.testing.assert_array_equal(model.predict_proba(lazy).compute(), model.predict_proba(X))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TreeClassifier(gaps="fractional"), "'fractional'.* stay on the workers"),
        (TreeClassifier(numeric_split="c45_threshold"), "'c45_threshold'.* Leave it out"),
        (TreeClassifier(leaf="laplace"), "'laplace'.* stay on the workers"),
        (TreeClassifier(pruning="reduced_error"), "'reduced_error'.*X_val and y_val"),
        (TreeClassifier(pruning="cost_complexity", max_depth=2), "'cost_complexity'.* workers"),
        (TreeClassifier(pruning="shrinkage(4)", max_depth=2), "'shrinkage'.* Prune by the tree"),
        (TreeClassifier(side_columns=["age"]), "side_columns must keep their exact values"),
        (TreeClassifier(min_samples_leaf=0.1), "min_samples_leaf as a number of rows"),
        (ForestClassifier(), "A forest cannot be grown on a Dask frame"),
    ],
)
def test_what_needs_the_rows_is_refused_by_name(model, message):
    with pytest.raises(treehood.SettingError, match=message):
        model.set_params(bins=16).fit(LAZY[COLUMNS], LAZY.grade)


@pytest.mark.usefixtures("in_process")
def test_bad_input_names_its_partition():
    with pytest.raises(treehood.DataError, match="y must be a Dask series with the same part"):
        TreeClassifier(bins=16).fit(LAZY[COLUMNS], FRAME.grade)
    with pytest.raises(treehood.DataError, match=r"In partition \d: y is missing"):
        TreeClassifier(bins=16).fit(LAZY[["size"]], LAZY.town)


@pytest.mark.slow
def test_a_cluster_runs_an_outside_criterion(client):
    @treehood.impurity(statistics=lambda y: np.stack([y, y**2], axis=-1), centred=True)
    def deviation(means):
        return np.sqrt(np.maximum(means[..., 1] - means[..., 0] ** 2, 0))

    model = TreeRegressor(deviation, bins=16, max_depth=2)
    assert_same_trees(*fit_both_ways(model, "price", "weight"))


def test_predictions_stay_lazy_and_keep_the_index(client):
    model = TreeClassifier(bins=16, max_depth=3).fit(FRAME[COLUMNS], FRAME.grade)
    lazy = LAZY.map_partitions(lambda part: part[part.index > 250])  # its first partition is empty
    labels, shares, rows = model.predict(lazy), model.predict_proba(lazy), FRAME[251:]
    assert labels.npartitions == shares.npartitions == 3
    assert labels.compute().to_dict() == dict(zip(rows.index, model.predict(rows), strict=True))
    assert list(shares.columns) == ["high", "low", "odd"]
    np.testing.assert_array_equal(shares.compute(), model.predict_proba(rows))
    assert model.score(lazy, lazy.grade) == model.score(rows, rows.grade)


@pytest.mark.slow
def test_a_worker_killed_in_mid_fit_changes_nothing(client):
    killed = []

    @treehood.stopping_rule()
    def deep_enough(node):
        if np.all(node.depth == 1) and not killed:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return node.depth >= 3

    there, here = fit_both_ways(TreeClassifier(bins=16, stopping=deep_enough), "grade")
    assert killed
    assert killed[0] not in client.run(os.getpid).values()
    assert_same_trees(there, here)


@pytest.mark.slow
def test_the_command_fits_a_folder_on_the_cluster(cluster, command, tmp_path):
    LAZY.to_parquet(tmp_path / "folder", write_index=False)
    (tmp_path / "mine.py").write_text(PLUGIN)
    flags = "--bins 16 --max-depth 2 --plugin mine.py --criterion mine --ignore grade"
    status, there, remarks = command(
        f"fit folder {flags} --scheduler {cluster.scheduler_address} -o there.json"
    )
    assert status == 0, remarks
    here = command(f"fit folder {flags} -o here.json")[1]
    assert there.replace("there.json", "here.json").splitlines()[1:] == here.splitlines()[1:]
    assert_same_trees(treehood.load("there.json"), treehood.load("here.json"))


@pytest.mark.slow
def test_the_manuals_example_runs_on_a_parquet_folder(cluster, tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "large-tables.md").read_text()
    example = page[page.index("client = distributed") :].partition("\n\n")[0]
    example = example.replace("tcp://scheduler:8786", cluster.scheduler_address)
    sales = FRAME.assign(sold=FRAME["size"] > 0)
    dd.from_pandas(sales, 8).to_parquet(tmp_path / "sales")
    names = {"dask": dask, "distributed": distributed, "treehood": treehood}
    exec(example.replace("sales/", str(tmp_path / "sales")), names)
    with names["client"]:
        assert names["model"].n_leaves_ == 2
        assert names["model"].score(names["frame"], names["frame"].sold) == 1


PLUGIN = """
import numpy as np, treehood

def moments(y):
    return np.stack([y, y**2], axis=-1)

@treehood.impurity(statistics=moments, centred=True)
def mine(means):
    return means[..., 1] - means[..., 0] ** 2
"""


@pytest.mark.slow
def test_the_clients_memory_does_not_grow_with_the_rows(client):
    def make_partition(seed, n_rows):
        X = np.random.default_rng(seed).random((n_rows, 2))
        return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X[:, 0] > X[:, 1]})

    def measure_peak(n_rows):
        frame = dd.from_map(make_partition, range(4), n_rows=n_rows, meta=make_partition(0, 0))
        tracemalloc.start()
        model = TreeClassifier(bins=255, max_depth=2).fit(frame, "y")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert model.tree_.rows[0] == 4 * n_rows
        return peak

    measure_peak(1 << 14)  # loads the loops
    few, many = measure_peak(1 << 15), measure_peak(1 << 20)
    assert many - few < 1_000_000  # a quarter of a byte for each further row
