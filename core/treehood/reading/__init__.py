"""`read_table`: choose a reader for a file, and type what it yields. Start with `read.py`."""
