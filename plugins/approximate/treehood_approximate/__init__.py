"""Approximate indexes, which may miss a neighbour. FAISS is imported when one is built."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

import treehood
from treehood import Array

_LIMIT = 1e15
"""Beyond this, the squares would not fit in the float32 that FAISS works in."""


@treehood.index(exact=False, minkowski=[1, 2])
def hnsw(
    points: Array,
    p: float,
    rng: np.random.Generator,
    *,
    links: int = 16,
    breadth: int = 32,
    build_breadth: int = 40,
) -> Any:
    """Approximate: a walk through a graph of near points, by FAISS. For many rows and queries.

    Each point has about `links` links. A search keeps the `breadth` best points in sight, and the
    build `build_breadth`. More of any is slower, and misses fewer neighbours.
    """
    for name, value in {"links": links, "breadth": breadth, "build_breadth": build_breadth}.items():
        if not (isinstance(value, Integral) and 2 <= int(value) <= 10_000):
            raise treehood.SettingError(f"hnsw has {name}={value!r}; give 2 to 10,000.")
    try:
        import faiss
    except ImportError as error:
        raise treehood.SettingError(
            f"The index hnsw needs FAISS ({error}). Run pip install 'treehood[faiss]'."
        ) from None

    # Float32 keeps seven digits, so the points are first brought to the origin, and to a size of 1.
    sample = points[:: len(points) // 1000 + 1]
    centre = np.median(sample, axis=0)
    size = np.median(np.abs(sample - centre).max(axis=1)) or 1.0

    def as_float32(rows: Array) -> Array:
        return np.asarray(((rows - centre) / size).clip(-_LIMIT, _LIMIT), np.float32)

    metric = faiss.METRIC_L2 if p == 2 else faiss.METRIC_L1
    graph = faiss.IndexHNSWFlat(points.shape[1], links, metric)
    graph.hnsw.efConstruction = build_breadth
    order = rng.permutation(len(points))  # rows that come sorted would make a poor graph
    with _one_thread(faiss):
        for start in range(0, len(points), 10_000):
            graph.add(as_float32(points[order[start : start + 10_000]]))
            if len(points) > 10_000:
                treehood.report(treehood.Progress("Building the graph", graph.ntotal, len(points)))

    def search(queries: Array, k: int) -> Array:
        settings = faiss.SearchParametersHNSW()
        settings.efSearch = max(breadth, k)
        with _one_thread(faiss):
            found = graph.search(as_float32(queries), k, params=settings)[1]
        return np.where(found < 0, -1, order[found])

    return search


@contextmanager
def _one_thread(faiss: Any) -> Iterator[None]:
    """Threads would build another graph each time. For the search, `n_jobs` supplies them."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@treehood.hookimpl
def treehood_indexes() -> list[treehood.Index]:
    return [hnsw]
