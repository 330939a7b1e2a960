from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from treehood import compiled

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and outside answers that may lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture(params=["compiled", "interpreted"])
def either_way(request):
    """Run the test once on machine code and once on the plain loops."""
    with compiled.forced(request.param == "compiled"):
        yield
