"""Growing trees on binned columns: a small code for each cell, and sums for each bin.

`bins.py` chooses the bins, `codes.py` holds the table, and `store.py` is the `Rows` over it.
"""
