import functools

import pytest

import treehood
from tests.core.neighbors.samples import INDEXES
from treehood_compiled import accelerator


@pytest.fixture(params=INDEXES)
def every_index(request, monkeypatch):
    """Run the test with each index as the default. For small tables: the loops are interpreted."""
    for kind in treehood.KNNClassifier, treehood.KNNRegressor:
        init = functools.partialmethod(kind.__init__, index=INDEXES[request.param])
        monkeypatch.setattr(kind, "__init__", init)
    with accelerator.forced(False):
        yield
