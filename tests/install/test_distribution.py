"""treehood itself, installed as a user would, and run away from the checkout."""

import pytest

from tests.environment import ROOT

pytestmark = pytest.mark.slow

MAIN = "treehood fit penguins --max-depth 2"
WHERE = """
import numpy as np, treehood, treehood_lab
print(treehood.__file__, treehood_lab.__file__)
X = np.random.default_rng(0).normal(size=(20_000, 4))
print(treehood.TreeClassifier().fit(X, X[:, 0] > 0).n_leaves_, "leaves")
"""


def test_a_wheel_works_where_nothing_can_be_written(environment):
    environment.run(f"python -m pip wheel -q --no-deps '{ROOT}'")
    (wheel,) = environment.cwd.glob("*.whl")
    environment.run(f"python -m pip install -q --no-deps --no-compile --force-reinstall {wheel}")
    # Permissions do not stop root, but a file in the place of each cache folder does.
    for package in environment.packages.glob("treehood*/**/__init__.py"):
        package.with_name("__pycache__").touch()
    nowhere = str(wheel / "home")
    environment.variables |= {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    assert "5 leaves, depth 2" in environment.run(MAIN)
    printed = environment.python(WHERE)
    assert printed.count(str(environment.packages)) == 2
    assert printed.endswith("2 leaves\n")
    assert not list(environment.home.rglob("*.nbi"))
    environment.run("treehood report iris -o page.html && treehood new-plugin mine")


def test_an_install_from_git_works(environment):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    environment.run(f"python -m pip install -q --no-deps --force-reinstall 'git+{ROOT.as_uri()}'")
    assert "5 leaves, depth 2" in environment.run(MAIN)
    where = environment.run("python -c 'import treehood; print(treehood.__file__)'")
    assert where.startswith(str(environment.packages))


def test_nothing_needs_an_optional_library(environment):
    for name in "sklearn", "pandas", "polars", "pyarrow", "matplotlib", "dask", "distributed":
        (environment.packages / f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    run = environment.run
    assert "5 leaves" in run(f"{MAIN} -o m.json")
    assert run("treehood predict m.json penguins").split()[:2] == ["prediction", "Adelie"]
    assert "held-out error" in run("treehood evaluate iris --learner knn")
    assert "[plot]" in run(f"{MAIN} --plot regions.png", status=1)


def test_homework_waits_for_no_heavy_import(environment):
    imports = environment.run("python -X importtime -m treehood_lab fit iris")
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"numba", "scipy", "sklearn", "pandas", "joblib", "rich", "matplotlib"}
