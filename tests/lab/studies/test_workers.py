"""Other processes, and a real Dask cluster on loopback, give what this process gives."""

import json
import pickle
import socket
import subprocess
import sys

import attrs
import joblib
import numpy as np
import pytest

import treehood
from treehood_lab import compare, curve, evaluate
from treehood_lab.studies import workers

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_registry")]  # they start processes

PLUGIN = """
import treehood

@treehood.impurity()
def {name}(p):
    return 1 - (p**3).sum(axis=-1)

@treehood.hookimpl
def treehood_criteria():
    return [{name}]
"""

SCRIPT = """
import json, sys, warnings
import treehood, treehood_lab

@treehood.impurity()
def gini(p):  # upside down, so that the built-in cannot stand in for it unnoticed
    return (p**2).sum(axis=-1) - 1

with warnings.catch_warnings(action="ignore"):
    treehood.register(gini)
study = {"vary": "criterion=gini,treehood/gini", "max_depth": 2, "folds": 2}
found = [treehood_lab.compare("iris", scheduler=at, **study) for at in (None, sys.argv[1])]
print(json.dumps([result.scores[0].tolist() for result in found]))
"""


def install(folder, name):
    """Lay a package out as an installer does."""
    about = folder / f"{name}_package-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-package\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[treehood]\n{name} = {name}_package\n")
    (folder / f"{name}_package.py").write_text(PLUGIN.format(name=name))
    return folder


def untimed(result):
    return [attrs.evolve(record, seconds=0) for record in result.records]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler, and the folder of the package that its worker has installed."""
    distributed = pytest.importorskip("distributed")
    site = install(tmp_path_factory.mktemp("site"), "cubic")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        started = distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        )
    with started:
        yield started.scheduler_address, site


def test_dask_gives_identical_results_with_an_installed_plugin(cluster, noisy, monkeypatch):
    address, site = cluster
    monkeypatch.syspath_prepend(site)
    study = {"vary": "criterion=cubic,random", "max_depth": 2, "folds": 3}
    there = compare(noisy, scheduler=address, **study)
    assert not there.failures
    assert untimed(there) == untimed(compare(noisy, **study))


def test_dask_runs_a_plugin_of_the_calling_script_and_then_forgets_it(cluster, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", cluster[0]]
    here, there = json.loads(subprocess.check_output(command, timeout=120))
    assert here == there
    assert here[0] > here[1]
    assert (
        evaluate("iris", criterion="gini", max_depth=2, folds=2, scheduler=cluster[0]).score
        == here[1]
    )


def test_a_worker_that_lacks_a_plugin_says_which(cluster, run, folder, monkeypatch):
    monkeypatch.syspath_prepend(install(folder, "rare"))
    line = "compare a.csv --vary criterion=rare,error --max-depth 1 --folds 2"
    line += f" --scheduler {cluster[0]}"
    status, out, _ = run(line)
    assert status == 0
    assert "rare failed on a: The worker tcp://127.0.0.1:" in out
    assert "lacks the criterion 'rare'. Install rare-package there." in out
    assert "error failed" not in out


def test_a_scheduler_that_does_not_answer_is_explained(noisy, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(treehood.SettingError, match="Cannot use the Dask scheduler"):
            evaluate(noisy, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_processes_give_identical_results_and_pass_warnings_on(noisy):
    @treehood.register
    @treehood.vote()
    def harmonic(neighbors):
        return 1 / neighbors.rank

    study = {"vary": "k=1,3,99", "vote": "harmonic", "folds": 2}
    events, found = [], []
    for n_jobs in None, 2:
        with (
            pytest.warns(treehood.TreehoodWarning, match="k = 99"),
            treehood.listen(treehood.Progress, events.append),
        ):
            found.append(curve(noisy, n_jobs=n_jobs, **study).rows())
    assert found[0] == found[1]
    assert [event.done for event in events if event.what == "Fitting"] == [0, 1, 2] * 2


def test_a_study_that_proves_long_moves_to_processes_midway(noisy, monkeypatch):
    study = {"vary": "k=1,3", "folds": 2}  # trees would grow together, in one step
    expected, here, run = untimed(compare(noisy, **study)), [], workers.FitJob.run
    monkeypatch.setattr(workers.FitJob, "run", lambda job: here.append(job) or run(job))
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    for name in "WORTH_PROCESSES", "WARM_UP":
        monkeypatch.setattr(workers, name, 0)
    assert untimed(compare(noisy, n_jobs=-1, **study)) == expected
    assert len(here) == 1


@pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_joblibs_other_backends_give_identical_results(noisy, backend):
    study = {"vary": "max_depth=0..2", "folds": 4}
    with joblib.parallel_config(backend=backend):
        there = compare(noisy, n_jobs=2, **study)
    assert untimed(there) == untimed(compare(noisy, **study))


def test_a_timeout_is_refused_where_fits_run_in_threads(noisy):
    refused = pytest.raises(treehood.SettingError, match="cannot stop a fit under joblib's Thread")
    with joblib.parallel_config(backend="threading"), refused:
        compare(noisy, n_jobs=2, timeout=5)


def test_dask_is_sent_the_table_once_and_outside_the_task_graph(cluster, monkeypatch):
    from distributed import Client

    X = np.random.default_rng(0).normal(size=(20_000, 5))
    sent = {"scatter": [], "submit": []}

    def spy(name, measured):
        method = getattr(Client, name)

        def call(client, *args, **keywords):
            sent[name].append(len(pickle.dumps(measured(args, keywords))))
            return method(client, *args, **keywords)

        monkeypatch.setattr(Client, name, call)

    spy("scatter", lambda args, keywords: args[0])
    spy("submit", lambda args, keywords: keywords["tasks"])
    result = compare((X, X[:, 0] > 0), vary="max_depth=0,1", folds=4, scheduler=cluster[0])
    assert not result.failures
    assert max(sent["submit"]) < X.nbytes / 50
    assert X.nbytes < sum(sent["scatter"]) < 2 * X.nbytes
