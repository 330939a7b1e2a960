"""One tree over the partitions of a Dask frame. The rows stay where they are, and only sums move.

`fitting.py` bins the partitions, `rows.py` is the client's `Rows`, and `steps.py` is what it asks
of each partition. Every task is a pure function, so Dask can redo those of a worker that dies.
"""
