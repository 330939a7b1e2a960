"""python -m tests.benchmarks.cluster [ROWS]: a tree of depth 10 that never holds its table.

The rows are made as they are read, so nothing is written to disk. The tree is grown on a cluster of
two workers on loopback, and then from chunks in this process.
"""

import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.harness import Row
from treehood import TreeClassifier

N_COLUMNS, CHUNK, PARTITION = 20, 20_000, 500_000


def make_chunk(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((N_COLUMNS, CHUNK))
    signal = X[0] + X[1] * X[2] + np.abs(X[3] - X[4]) + X[5:10].mean(axis=0)
    y = signal + rng.random(CHUNK) / 2 > 1.8
    return pd.DataFrame({f"x{place}": column for place, column in enumerate(X)} | {"y": y})


def make_partition(number, n_rows=PARTITION):
    first = number * PARTITION // CHUNK
    return pd.concat(map(make_chunk, range(first, first + n_rows // CHUNK)), ignore_index=True)


def fit(X):
    """The wall time, this process's peak memory for arrays and objects, and the model."""
    tracemalloc.start()
    start = time.perf_counter()
    model = TreeClassifier("gini", bins=255, max_depth=10, n_jobs=2).fit(X, "y")
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak, model


def run(n_rows=4_000_000):
    import dask.dataframe
    import distributed

    n_parts = max(2, n_rows // PARTITION)
    work = f"binned tree of depth 10, {n_parts * PARTITION:,} x {N_COLUMNS}"
    make_frame = partial(dask.dataframe.from_map, make_partition, meta=make_chunk(0)[:0])
    with (
        tempfile.TemporaryDirectory() as folder,
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=folder,
        ) as cluster,
        distributed.Client(cluster),
    ):
        warm = make_frame(range(2), n_rows=2 * CHUNK)
        TreeClassifier("gini", bins=255, max_depth=3).fit(warm, "y")
        few = fit(make_frame(range(2)))[1]
        seconds, many, there = fit(make_frame(range(n_parts)))
    note = f"{many / 1e6:.0f} MB and {few / 1e6:.0f} MB, with the scheduler; {seconds:.1f} s"
    against = f"times the client's memory for {2 * PARTITION:,} rows"
    yield Row(f"{work}, on two workers", against, many / few, 1.5, note=note, at_most=True)

    TreeClassifier("gini", bins=255, max_depth=3).fit(lambda: [make_chunk(0), make_chunk(1)], "y")
    seconds, peak, here = fit(lambda: map(make_chunk, range(n_parts * PARTITION // CHUNK)))
    a_cell, note = peak / (n_parts * PARTITION * N_COLUMNS), f"{peak / 1e6:.0f} MB; {seconds:.1f} s"
    yield Row(f"{work}, from chunks", "bytes a cell", a_cell, None, str(here) == str(there), note)


if __name__ == "__main__":
    for row in run(*map(int, sys.argv[1:])):
        verdict = "" if row.same_work else "; the two trees differ"
        print(f"{row.work}: {row.ratio:.3g} {row.against} ({row.note}){verdict}", flush=True)
