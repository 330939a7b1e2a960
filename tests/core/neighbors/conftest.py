import pytest

from tests.core.neighbors.samples import PATHS
from treehood import compiled
from treehood.neighbors import search


@pytest.fixture(params=PATHS)
def every_path(request):
    """Run the test once on each search. For small tables, since the loops are interpreted."""
    with search.forced(request.param), compiled.forced(False):
        yield
