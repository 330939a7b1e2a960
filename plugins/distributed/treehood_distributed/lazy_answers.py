"""Answering the rows of a Dask frame where they are."""

from copy import copy
from typing import Any

import numpy as np
from dask.delayed import delayed

from treehood import Array


def map_answers(model: Any, method: str, X: Any) -> Any:
    """A lazy series with X's index, or a frame for probabilities. For a Dask array, an array."""
    no_rows = model.schema_.decode(np.zeros((0, len(model.schema_))))
    like = getattr(model, method)(no_rows)
    # A copy, so that a later fit cannot change the answers. Each worker is sent it once.
    sent = delayed(copy(model), traverse=False)
    if hasattr(X, "rechunk"):
        rows = X.rechunk({1: -1})
        shape = {"chunks": (rows.chunks[0], like.shape[1:])} if like.ndim > 1 else {"drop_axis": 1}
        return rows.map_blocks(_answer, sent, method, meta=like, dtype=like.dtype, **shape)
    meta = _label(like, X._meta.index, model, method)
    return X.map_partitions(_answer_frame, sent, method, meta=meta)


def _answer(X: Any, model: Any, method: str) -> Any:
    return getattr(model, method)(X)


def _answer_frame(X: Any, model: Any, method: str) -> Any:
    return _label(_answer(X, model, method), X.index, model, method)


def _label(answers: Array, index: Any, model: Any, method: str) -> Any:
    import pandas  # a Dask frame is made of its frames

    if answers.ndim == 1:
        kind = object if answers.dtype.kind in "OSU" else None  # the same in an empty partition
        return pandas.Series(answers, index, kind, "prediction")
    outputs = model.get_facts()["trees"][0].outputs
    return pandas.DataFrame(
        answers, index, model.classes_ if method == "predict_proba" else outputs
    )
