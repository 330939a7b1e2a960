"""Optimal trees beside pycontree, and beside pystreed, which needs an environment of its own.

python -m venv streed && streed/bin/pip install pystreed
STREED_PYTHON=streed/bin/python python -m tests.benchmarks optimal
"""

import os
import subprocess
import sys
import tempfile

import numpy as np

from tests.benchmarks.accuracy import DATA, table
from tests.benchmarks.forest_accuracy import one_hot
from tests.benchmarks.harness import Row, timed, timed_in_turn
from treehood import OptimalTreeClassifier
from treehood_compiled import accelerator

THEIRS = """
import sys, time, numpy as np, pystreed
data, times = np.load(sys.argv[1]), []
X, y = data["X"], data["y"]
for _ in range(3):
    start = time.process_time()
    model = pystreed.STreeDClassifier(max_depth=int(sys.argv[2]), cost_complexity=0)
    model.fit(X, y)
    times.append(time.process_time() - start)
print(min(times), (model.predict(X) != y).sum())
"""


def pystreed(X, y, depth):
    """Its time and mistakes. Of two columns that are each other's opposite, it gets one."""
    bits = one_hot(X).astype(int)
    bits = bits[:, np.sort(np.unique(bits ^ bits[0], axis=1, return_index=True)[1])]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, X=bits, y=np.unique(y, return_inverse=True)[1])
        line = [os.environ["STREED_PYTHON"], "-c", THEIRS, file.name, str(depth)]
        return map(float, subprocess.check_output(line).split()[-2:])


def run():
    if DATA.is_dir():
        yield from race_pycontree()
    yield from race_pystreed()


def race_pycontree():
    from pycontree import ConTree

    accelerator.expect(accelerator.WORTH_COMPILING)
    for name in "glass", "diabetes", "ionosphere", "segment":
        X, labels = table("uci", name)
        X, y = np.asarray(X, float), np.unique(labels, return_inverse=True)[1]
        models = OptimalTreeClassifier(3, time_limit=None), ConTree(max_depth=3)
        models[0].fit(X[::9], y[::9])
        fits = (lambda model=model, X=X, y=y: model.fit(X, y) for model in models)
        (ours, _), (theirs, _) = timed_in_turn(*fits, repeats=2)
        mistakes, their_mistakes = ((model.predict(X) != y).sum() for model in models)
        note = f"{ours:.2f} s and {theirs:.2f} s; {mistakes} mistakes"
        work, same = f"optimal tree, {name}, depth 3", mistakes == their_mistakes
        yield Row(work, "pycontree", theirs / ours, 1, same, note)


def race_pystreed():
    if not (DATA.is_dir() and "STREED_PYTHON" in os.environ):
        print("optimal: skipped, since it needs ../shared/data and STREED_PYTHON", file=sys.stderr)
        return
    accelerator.expect(accelerator.WORTH_COMPILING)
    for name in "tic-tac-toe", "kr-vs-kp", "vote":
        X, y = table("uci", name)
        for depth in 3, 4, 5:
            model = OptimalTreeClassifier(depth, categorical_split="one_vs_rest")
            ours = timed(lambda model=model, X=X, y=y: model.fit(X, y), 4)[0]
            mistakes, (theirs, their_mistakes) = (
                (model.predict(X) != y).sum(),
                pystreed(X, y, depth),
            )
            work, target = f"optimal tree, {name}, depth {depth}", 0.333 if depth < 5 else None
            note = f"{ours * 1e3:.0f} ms and {theirs * 1e3:.0f} ms; {mistakes} mistakes"
            yield Row(work, "pystreed", theirs / ours, target, mistakes == their_mistakes, note)
