"""From a file or folder to a `Table`. Start with `read.py`.

A reader yields untyped blocks of rows (`table_file.py`). A survey of all the blocks settles how the
table is written (`settling.py`, by the rule in `tables/kinds.py`). Then each block is read so.
"""
