"""The hnsw index beside the exact search, on many rows of few real dimensions."""

import time

import numpy as np

from tests.benchmarks.harness import Row, timed_in_turn
from treehood import NearestNeighbors

K, ROWS, COLUMNS, DIMENSIONS, QUERIES = 5, 500_000, 64, 10, 2_000


def rows(rng, n):
    """Normal in `DIMENSIONS`, turned into `COLUMNS`, with a little noise in each."""
    basis = np.random.default_rng(0).normal(size=(DIMENSIONS, COLUMNS))
    return rng.normal(size=(n, DIMENSIONS)) @ basis + rng.normal(scale=0.05, size=(n, COLUMNS))


def run():
    rng = np.random.default_rng(1)
    X, queries = rows(rng, ROWS), rows(rng, QUERIES)
    start = time.process_time()
    graph = NearestNeighbors(K, index="hnsw").fit(X)
    build = time.process_time() - start
    exact = NearestNeighbors(K).fit(X)
    (ours, found), (theirs, true) = timed_in_turn(
        lambda: graph.kneighbors(queries)[1], lambda: exact.kneighbors(queries)[1], repeats=3
    )
    recall = (found[:, :, None] == true[:, None, :]).any(axis=2).mean()
    pays = build / (theirs - ours) * QUERIES
    note = f"recall {recall:.3f}; the build takes {build:.0f} s, and pays from {pays:,.0f} queries"
    work = f"hnsw, {K} nearest of {ROWS:,} x {COLUMNS}, {QUERIES:,} queries"
    yield Row(work, "the exact search", theirs / ours, 8, bool(recall >= 0.95), note)
