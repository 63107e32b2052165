import fcntl
import os

import pytest
from harness import FakeGpu
from hypothesis import settings

# Tests run side by side, so a thread that spins while it waits takes another test's core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolate(request, monkeypatch, tmp_path_factory):
    """Keeps tests from the user's cache, and from a real card unless they ask for one."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    # Or else matplotlib lists the machine's fonts anew for each test.
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path_factory.getbasetemp() / "matplotlib"))
    if request.node.get_closest_marker("gpu"):
        monkeypatch.setenv("UMTUNE_NO_MANAGED", "1")
    else:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: bool(item.get_closest_marker("alone")))


@pytest.fixture(autouse=True)
def share_the_gpu(request):
    """Among pytest's workers, by a lock on this file."""
    if not request.node.get_closest_marker("gpu"):
        yield
        return
    with open(__file__) as file:
        fcntl.flock(
            file, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH
        )
        yield


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """The fake driver, with managed memory allowed: it has no card to hang."""
    monkeypatch.delenv("UMTUNE_NO_MANAGED", raising=False)
    return FakeGpu(tmp_path)
