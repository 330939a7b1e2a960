"""`labels.py` takes this from here; it lives in `inputs.py`."""

from treehood.tables.inputs import find_shape

__all__ = ["find_shape"]
