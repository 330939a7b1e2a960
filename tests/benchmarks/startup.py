"""A newcomer's waits: the first homework fit after installing, and the one-off compile."""

import site
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks.harness import Row, timed
from tests.benchmarks.trees import synthetic
from tests.environment import ROOT, Environment

ADULT = ROOT.parent / "shared" / "data" / "uci" / "adult.csv"
FIRST_FITS = """
import sys, time, numpy as np, treehood
X, y = np.load("X.npy"), np.load("y.npy")
for _ in range(2):
    start = time.perf_counter()
    treehood.TreeClassifier().fit(X, y)
    print(time.perf_counter() - start)
"""


def run():
    with tempfile.TemporaryDirectory() as folder:
        here = Environment(Path(folder))
        here.variables.pop("PYTHONPYCACHEPREFIX", None)
        here.variables["NUMBA_CACHE_DIR"] = str(Path(folder) / "numba")

        def wait(line, repeats, check=True):
            options = {
                "cwd": here.cwd,
                "env": here.variables,
                "capture_output": True,
                "check": check,
            }
            seconds, done = timed(
                lambda: subprocess.run(line.split(), **options), repeats, time.perf_counter
            )
            return seconds, done.stdout

        X, y = synthetic()
        header = ",".join([*"abcdefgh", "y"])
        np.savetxt(
            here.cwd / "hw.csv",
            np.c_[X[:200, :8], y[:200]],
            "%.3g",
            ",",
            header=header,
            comments="",
        )
        wait(f"python -m pip install --no-deps --force-reinstall {ROOT}", 1)
        # pip compiles what it installs, and these libraries may have come from another installer.
        wait("python -m compileall -q -j0 " + " ".join(site.getsitepackages()), 1, check=False)
        theirs = wait("python -c __import__('sklearn.tree')", 6)[0]
        for when, repeats in ("the first run after installing", 1), ("later runs", 6):
            ours = wait("treehood fit hw.csv", repeats)[0]
            note = f"{ours:.2f} s and {theirs:.2f} s"
            yield Row(
                f"treehood fit on 200 x 8, {when}",
                "import sklearn.tree",
                theirs / ours,
                2,
                note=note,
            )

        if ADULT.exists():  # nothing so far has been large enough to compile
            first, second = (wait(f"treehood fit {ADULT}", 1)[0] for _ in range(2))
            work, note = "the first treehood fit of adult", f"{first:.2f} s and {second:.2f} s"
            yield Row(work, "the second", first / second, 2, note=note, at_most=True)

        np.save(here.cwd / "X.npy", X)
        np.save(here.cwd / "y.npy", y)
        (here.cwd / "fits.py").write_text(FIRST_FITS)
        cold, warm = map(float, wait("python fits.py", 1)[1].split())
        theirs = timed(lambda: DecisionTreeClassifier().fit(X, y), 1)[0]
        note = f"{cold - warm:.1f} s and {theirs:.1f} s"
        against = "scikit-learn's fit of 200,000 x 20"
        yield Row(
            "the one-off compile of a tree's loops", against, theirs / (cold - warm), 1, note=note
        )
