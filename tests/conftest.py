import os
import tempfile

# Tests run in parallel and on small inputs, where BLAS threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# No test reaches the model hub, unless it asks for the real one. Its client reads these as it is imported.
_hub_cache = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_CACHE=_hub_cache.name, HF_HUB_OFFLINE="1")

import pytest
from helpers import SHARED
from hypothesis import HealthCheck, settings
from tiny_model import stand_in_for_the_defaults

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    stand_in_for_the_defaults(_hub_cache.name)
    config.addinivalue_line("filterwarnings", "ignore::labelweave.core.errors.LabelweaveWarning")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with an empty download cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LABELWEAVE_DATA", str(SHARED / "datasets"))


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, checks its exit status, and returns its output and errors."""
    from labelweave.__main__ import main

    def run(*words, status=0):
        capfd.readouterr()
        code = main([str(word) for word in words])
        captured = capfd.readouterr()
        assert code == status, captured.err
        return captured

    return run


@pytest.fixture
def fresh_registry():
    from labelweave.core.parts import registry

    yield
    registry._registered.clear()
    registry._catalogue = registry._discover = None
