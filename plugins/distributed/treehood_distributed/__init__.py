"""One tree over the partitions of a Dask frame. The rows stay where they are, and only sums move.

`from_partitions.py` bins the partitions, `client_rows.py` is the client's `Rows`, and
`worker_steps.py` is what it asks of each partition. Every task is a pure function, so Dask can redo
those of a worker that dies.
"""

from typing import Any

import treehood
from treehood.tables.inputs import is_lazy


def read_parts(model: Any, plan: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """The sample of a Dask frame or array, binned where its partitions lie."""
    if not is_lazy(X):
        return None
    from treehood_distributed.from_partitions import bin_partitions

    return bin_partitions(model, plan, X, y, sample_weight)


def answer_parts(model: Any, method: str, X: Any) -> Any:
    """Given a Dask frame, a model that has `bins` answers lazily, one partition at a time."""
    if not is_lazy(X) or getattr(model, "bins", None) is None:
        return None
    from treehood_distributed.lazy_answers import map_answers

    return map_answers(model, method, X)


@treehood.hookimpl
def treehood_backends() -> list[treehood.Backend]:
    return [treehood.Backend(name="dask", read_parts=read_parts, answer_parts=answer_parts)]
