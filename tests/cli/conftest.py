import json
import re
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def runs(monkeypatch, tmp_path):
    """Works in an empty folder, with a harmless library preloaded. Gives the actor's runs."""
    library = re.search(r"/\S*/libm[.-]\S*", Path("/proc/self/maps").read_text())[0]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("UMTUNE_PRELOAD", library)
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("ACTOR_LOG", str(tmp_path / "log"))
    monkeypatch.delenv("UMTUNE_NO_MANAGED", raising=False)
    (tmp_path / "log").touch()

    def read():
        return [json.loads(x) for x in re.findall(r"{.*?}", (tmp_path / "log").read_text(), re.S)]

    yield read
    assert not list(scratch.glob("umtune-*"))
