import numpy as np
import pytest

from treehood_compiled import accelerator
from treehood_lab import cli


@pytest.fixture(autouse=True)
def interpreted():
    """These tables are small, so no test waits for the compiler."""
    with accelerator.forced(False):
        yield


@pytest.fixture
def noisy():
    """60 rows whose label follows the first of three columns, more or less."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 3)) * [1, 30, 1]
    return X, np.where(X[:, 0] + rng.normal(size=60) * 0.6 > 0.3, "yes", "no")


@pytest.fixture
def folder(tmp_path, monkeypatch, noisy):
    """The working folder, with those rows in a.csv and their first 40 in b.csv."""
    monkeypatch.chdir(tmp_path)
    lines = ["u,v,w,label", *(f"{u},{v},{w},{y}" for (u, v, w), y in zip(*noisy, strict=True))]
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
    (tmp_path / "b.csv").write_text("\n".join(lines[:41]) + "\n")
    return tmp_path


@pytest.fixture
def run(capsys, folder):
    """Run a command line: its status, its output and its remarks."""

    def run(line):
        status = cli.run(line.split())
        return status, *capsys.readouterr()

    return run
