"""What a real card can show in no-managed mode. None of these obtains managed memory."""

import os
import re
from collections import Counter

import pytest
from harness import BIN, KIB, MIB, TEST_BIN, by_name, umtune, umtune_json

pytestmark = pytest.mark.gpu

LOUVAIN = [BIN / "umtune-louvain", "--generate", "skewed:vertices=20000"]
ARRAY = 8 * MIB


def record(path, *words):
    done = umtune("record", "-o", path, *words)
    return done, umtune_json("show", path)


@pytest.fixture
def ping_pong(tmp_path):
    """The program, once the hooks have caught its cudaMalloc: they will catch the rest too."""
    assert os.environ["UMTUNE_NO_MANAGED"] == "1"
    _, shown = record(tmp_path / "plain.umt", "--", TEST_BIN / "ping_pong", "plain")
    assert [(row["name"], row["bytes"]) for row in shown["objects"]] == [("plain", MIB)]
    return TEST_BIN / "ping_pong"


@pytest.mark.parametrize("options", [[], ["--probes"]])
def test_cupti_is_configured_and_delivers_a_record_for_each_launch(tmp_path, options):
    done, shown = record(tmp_path / "a.umt", "--faults", *options, "--", *LOUVAIN)
    assert "no faults are recorded" not in done.stderr
    assert shown["kernel_records"] == shown["launches"] > 0
    assert all(kernel["launches"] for kernel in shown["kernels"]), "both name kernels alike"
    assert (shown["faults"], shown["dropped_records"], shown["managed_requests"]) == (0, 0, 0)


def test_a_dry_run_of_adv7_lists_the_csr_and_other_allocations(tmp_path):
    done = umtune("run", "--dry-run", "--config=adv7", "-o", tmp_path / "a.umt", "--", *LOUVAIN)
    objects = umtune_json("show", tmp_path / "a.umt")["objects"]
    assert {row["group"] for row in objects} >= {"csr", "community", "other"}
    expected = {
        (row["name"], advice): row["allocations"]
        for row in objects
        if row["group"] in ("csr", "other")
        for advice in ("PREFERRED_LOCATION, host", "ACCESSED_BY, GPU 0")
    }
    calls = re.findall(r"cuMemAdvise_v2\((\S+) \+ 0, \d+, CU_MEM_ADVISE_SET_(.*?)\)", done.stderr)
    assert Counter(calls) == expected
    assert done.stderr.count("dry run:") == len(calls)


def test_a_unified_memory_program_is_right_and_recorded_in_full(tmp_path, ping_pong):
    done, shown = record(tmp_path / "a.umt", "--", ping_pong)
    assert done.stdout == "right\n"
    assert (shown["managed_requests"], shown["hints"], shown["launches"]) == (2, 2, 3)
    sums, terms = (by_name(shown["objects"])[name] for name in ("sums", "terms"))
    assert (terms["cpu_written_bytes"], terms["cpu_read_bytes"]) == (ARRAY, 0)
    # One word after each launch, and all of it at the end.
    assert ARRAY < sums["cpu_read_bytes"] + sums["cpu_written_bytes"] <= ARRAY + 2 * 64 * KIB
    assert "count as writes" in done.stderr or sums["cpu_written_bytes"] <= 3 * 64 * KIB
    predicted = by_name(umtune_json("predict", tmp_path / "a.umt")["objects"])
    assert predicted["terms"]["faults"] == 0 < predicted["sums"]["h2d_bytes"] < MIB


def test_a_unified_memory_program_is_right_without_probes(ping_pong):
    assert umtune("run", "--", ping_pong).stdout == "right\n"


def test_the_doctor_finds_all_but_the_managed_back_end_working():
    checks = umtune_json("doctor")["checks"]
    assert [check["topic"] for check in checks if not check["ok"]] == ["managed"]
