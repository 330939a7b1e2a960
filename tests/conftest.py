import gc
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.environment import Environment
from treehood import registry
from treehood_compiled import accelerator
from treehood_lab import cli

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector from walking through every imported library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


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
    with accelerator.forced(request.param == "compiled"):
        yield


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


@pytest.fixture
def own_registry(monkeypatch):
    """What the test registers or installs is forgotten after it."""
    monkeypatch.setattr(registry, "_registry", registry.Registry())


@pytest.fixture
def command(capsys, tmp_path, monkeypatch, own_registry):
    """Run a command line in this process, in an empty folder: its status, output and remarks."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = cli.run(shlex.split(line))
        return status, *capsys.readouterr()

    return run
