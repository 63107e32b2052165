"""What host memory costs: the link's limits, and `umtune calibrate`, which measures them."""

import json
from pathlib import Path

import pytest
from harness import GIB, MIB, umtune_json
from model.cases import Log, predict
from recording.script import BASE, PAGE, PROBED, Script

ON_HOST = ("--backend", "pinned", "--policy", "*=host", "--machine", "pcie5")


def test_reads_and_writes_cross_the_link_at_once(tmp_path):
    """Measured: 51 GB/s for either alone, and 41 GB/s each way for both."""

    def rate(**arrays):
        log = Log().alloc("in", GIB, filled=False).alloc("out", GIB, filled=False)
        return GIB / predict(log.launch(**arrays).save(tmp_path), *ON_HOST)["seconds"]

    assert rate(reads=["in"]) == pytest.approx(51e9, rel=0.05)
    assert rate(writes=["out"]) == pytest.approx(51e9, rel=0.05)
    assert rate(reads=["in"], writes=["out"]) == pytest.approx(41e9, rel=0.1)


def test_atomics_on_one_line_wait_for_each_other(tmp_path):
    """Measured: about a microsecond for each warp's turn."""
    script, turns = Script(), 10_000
    script.alloc("bins", 0, 128)
    script.event("kernel", 0, "count", "")
    script.line("page", BASE // PAGE, 2**32 - 1, 0, 0, 32 * turns)
    script.event("launch", 0, 0, PROBED, 0, turns, 1, 1, 32, 1, 1, 1000)
    seconds = predict(script.save(tmp_path / "bins.umt"), *ON_HOST)["seconds"]
    assert seconds == pytest.approx(turns * 1e-6, rel=0.1)


def test_calibrate_finds_the_rate_of_the_fake_link(fake):
    measured = json.loads(fake.umtune("calibrate", "--json", "-o", "fake.machine").stdout)
    rates = [measured[key] for key in ("to_device_bytes", "to_host_bytes", "read_bytes")]
    assert rates == pytest.approx([50e9] * 3, rel=0.01)


@pytest.mark.gpu
def test_calibrate_measures_the_link_and_keeps_the_paging_scale(tmp_path):
    first = umtune_json("calibrate")
    assert first["source"] == "measured"
    assert 1e8 < first["read_bytes"] < first["device_bytes"]
    Path(first["path"]).write_text(f"umtune-machine 1\nname {first['name']}\npaging_scale 2.5\n")
    assert umtune_json("calibrate")["paging_scale"] == 2.5
    log = Log().alloc("array", MIB).launch(reads=["array"]).save(tmp_path)
    assert predict(log, "--machine", first["path"])["machine"] == first["name"]
