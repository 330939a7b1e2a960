"""Growing trees on binned columns: a small code for each cell, and sums for each bin.

`from_memory.py` and `from_chunks.py` are the two ways in. `quantiles.py` chooses the bins,
`codes.py` holds the table, and `coded_rows.py` is the `Rows` over it.
"""
