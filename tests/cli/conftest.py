import sys
from collections import namedtuple

import pytest
from harness import PUPPET

Run = namedtuple("Run", "budget probes launches input")


@pytest.fixture(autouse=True)
def runs(request, monkeypatch, tmp_path):
    """Works in an empty folder, on the fake driver unless the test asks for a GPU.

    Gives a function that lists the runs of job.sh so far."""
    scratch, log = tmp_path / "scratch", tmp_path / "log"
    scratch.mkdir()
    log.touch()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    variables = {
        "TMPDIR": scratch,
        "UMTUNE_PYTHON": sys.executable,
    }
    if not PUPPET.exists():
        pytest.skip("needs a build with a CUDA toolkit")
    if not request.node.get_closest_marker("gpu"):
        variables |= request.getfixturevalue("fake").env | {"JOB_LOG": log, "PUPPET": PUPPET}
        variables["FAKE_GPU_SPEED"] = 1000  # as job.py reckons
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))

    def read():
        lines = (line.split(" ") for line in log.read_text().splitlines())
        return [Run(*map(int, numbers), text) for *numbers, text in lines]

    yield read
    assert not list(scratch.glob("umtune-*"))
