"""`read_table` beside `pandas.read_csv`, on clean files of 500,000 rows and 21 columns."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import treehood
from tests.benchmarks.harness import Row, timed


def run(n_rows=500_000):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, 20))
    cases = [
        ("full-length floats", values, 0.4),
        ("four decimals", values.round(4), 0.4),
        ("whole numbers", (values * 30).astype(int), None),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, cells, target in cases:
            frame = pd.DataFrame(cells).add_prefix("c").assign(y=rng.choice(["no", "yes"], n_rows))
            frame.to_csv(path, index=False)
            ours, theirs = [], []
            for _ in range(3):
                seconds, table = timed(lambda: treehood.read_table(path), repeats=1)
                ours.append(seconds)
                theirs.append(timed(lambda: pd.read_csv(path), repeats=1)[0])
            same = all(np.array_equal(table[column], frame[column]) for column in frame)
            work = f"read_table, {n_rows:,} x 21, {name}"
            yield Row(work, "pandas", min(theirs) / min(ours), target, same)
