"""Under --exact the GPU logs faster than the host can write, and nothing is lost."""

import pytest
from harness import KIB, MIB, measures_memory, umtune

STEP_BYTES = 128


def sweeps(how, count):
    """A script of `count` launches that each read 1 MiB."""
    if how == "graph":
        graph = ["capture", "read k a", "read l a", "instantiate"]
        return ["alloc a 1M", *graph, f"repeat {count // 2}", "replay", "end"]
    if how == "threads":
        each = ["stream", "alloc a 1M", f"repeat {count // 4}", "read k a", "end"]
        return ["threads 4", *each, "end"]
    return ["alloc a 1M", f"repeat {count}", "read k a", "alloc b 4K", "free b", "end"]


@pytest.mark.parametrize("how", ["stream", "graph", "threads"])
def test_every_step_is_written_when_the_log_outgrows_its_ring(fake, how):
    fake.record(sweeps(how, 160), "--exact")
    rows = umtune("export", fake.recording, "--table=accesses").stdout.count("\n") - 1
    assert rows == 160 * MIB // STEP_BYTES


@measures_memory
@pytest.mark.parametrize("how", ["stream", "graph"])
def test_logs_do_not_pile_up_in_memory(fake, how):
    script = ["alloc c 4K", "read k c", "resident", *sweeps(how, 800), "resident"]
    before, after = fake.peaks_kib(script, "--exact")
    assert after - before < 50 * KIB, "all the logs would take 150 MiB"
    shown = fake.show()
    assert (shown["complete"], shown["launches"], shown["warnings"]) == (True, 801, [])
