"""umtune's own kernels load on a driver that is older than the toolkit that built them."""

import re

from harness import BIN, MIB, PRELOAD, run


def test_the_oldest_driver_records(fake):
    fake.record(["alloc a 1M", "read look a"], env={"FAKE_CUDA": 12040})
    assert fake.show()["objects"][0]["read_bytes"] == MIB


def test_the_embedded_ptx_is_valid_in_the_version_that_it_claims(tmp_path):
    binaries = PRELOAD.read_bytes() + (BIN / "umtune").read_bytes()
    modules = re.findall(rb"\n\.version ([\d.]+)(\n\.target [^\0]*)", binaries)
    assert [version for version, _ in modules] == [b"8.0"] * 5  # calibrate has the hash too
    for _, rest in modules:
        (tmp_path / "own.ptx").write_bytes(b".version 8.0" + rest)
        run("ptxas", "-arch=sm_90", "own.ptx", "-o", "own.cubin", cwd=tmp_path)
