"""What host memory costs: the link's limits, and `umtune calibrate`, which measures them."""

import json
from pathlib import Path

import pytest
from harness import GIB, MIB, umtune_json
from model.cases import Log, predict
from recording.script import BASE, PAGE, PROBED, VARIABLE, Script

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


PASSING, LASTING = 1, 2**32 - 1


def seconds_of_atomics(folder, atomics, blocks, lanes_to_a_word=1):
    """`atomics` are by page, and scattered."""
    script = Script()
    script.alloc("table", 0, len(atomics) * PAGE)
    script.event("kernel", 0, "add", "")
    for page, count in enumerate(atomics):
        sectors = count // lanes_to_a_word
        script.line("page", BASE // PAGE + page, LASTING, 0, 0, count, 0, 0, 0, sectors)
    script.event("launch", 0, 0, PROBED, 0, blocks, 1, 1, 128, 1, 1, 1000)
    return predict(script.save(folder / "table.umt"), *ON_HOST)["seconds"]


def test_a_counter_in_a_large_allocation_costs_each_block_a_round_trip(tmp_path):
    """Measured: 13 ms for the 13,798 tiles of a pass of CUB's radix sort."""
    assert seconds_of_atomics(tmp_path, [13_798], 13_798) == pytest.approx(13e-3, rel=0.1)
    assert seconds_of_atomics(tmp_path, [13_798], 1000) < 1e-3
    assert seconds_of_atomics(tmp_path, [1000] * 14, 1000) < 1e-3


def test_collisions_on_a_few_pages_are_not_shared_out_over_the_card(tmp_path):
    even = seconds_of_atomics(tmp_path, [40_000] * 256, 150, lanes_to_a_word=4)
    uneven = seconds_of_atomics(tmp_path, [1_280_000] * 8, 150, lanes_to_a_word=4)
    assert even == pytest.approx(256 * 30_000 / 128 * 1e-6, rel=0.1)
    assert uneven == pytest.approx(960_000 * 1e-6, rel=0.1)


def seconds_to_read(folder, reads, bins, width=0, blocks=4096, shared_bytes=0, serial=(0,)):
    """`reads` are by page. They fill whole lines, unless each is a lone one of `width` bytes.
    The pages take their serial steps from `serial` in turn."""
    script = Script()
    script.alloc("table", 0, len(reads) * PAGE)
    script.event("kernel", 0, "read", "")
    for page, count in enumerate(reads):
        script.line(
            "page", BASE // PAGE + page, bins, count, 0, 0, width, serial[page % len(serial)]
        )
    script.event("launch", 0, 0, PROBED, 0, blocks, 1, 1, 32, 1, 1, 1000, 0, shared_bytes)
    return predict(script.save(folder / "read.umt"), *ON_HOST)["seconds"]


@pytest.mark.parametrize(
    ("passes", "shared_bytes", "crossings"), [(1, 0, 1), (4, 0, 2), (4, 8192, 4), (200, 0, 178)]
)
def test_l1_serves_some_repeats_of_a_stencil_but_not_of_tiles(
    tmp_path, passes, shared_bytes, crossings
):
    """Measured: CloverLeaf's stencils of two by two points cross the link twice."""
    reads = [passes * PAGE // 4] * 4096
    seconds = seconds_to_read(tmp_path, reads, PASSING, shared_bytes=shared_bytes)
    assert seconds == pytest.approx(crossings * 256 * MIB / 51.3e9, rel=0.02)


def test_the_fields_of_a_record_share_requests(tmp_path):
    words, fields = (seconds_to_read(tmp_path, [4096] * 4096, LASTING, width) for width in (4, 8))
    assert words == pytest.approx(4096 * 4096 / 530e6, rel=0.05)
    assert fields == pytest.approx(words / 2, rel=0.02)


def test_a_hot_part_of_a_large_table_keeps_its_translations(tmp_path):
    """Measured: 57 million lone reads a second in 2 GiB, and 530 million in 256 MiB."""
    even, skewed = [500] * 32768, [31_370] * 512 + [10] * 32256
    rates = [sum(reads) / seconds_to_read(tmp_path, reads, LASTING, 4) for reads in (even, skewed)]
    assert rates[0] == pytest.approx(57e6, rel=0.05)
    assert rates[1] == pytest.approx(530e6, rel=0.2)


def test_threads_that_read_rows_share_translations_however_the_samples_fall(tmp_path):
    """Measured: XSBench's 40 million reads of 882 MiB take 31 ms, far less than lone ones.
    Of 1 in 64 steps, a warp's second may be sampled on one page and not on the next."""
    reads, shape = [2870] * (882 * MIB // PAGE), {"width": 4, "blocks": 31_256}
    even = seconds_to_read(tmp_path, reads, LASTING, serial=[81], **shape)
    sampled = seconds_to_read(tmp_path, reads, LASTING, serial=[1, 65, 129, 129], **shape)
    assert even == pytest.approx(0.031, rel=0.5)
    assert sampled == pytest.approx(even, rel=0.01)
    assert seconds_to_read(tmp_path, reads, LASTING, serial=[1], **shape) > 8 * even


def test_few_threads_wait_for_each_read(tmp_path):
    seconds = seconds_to_read(tmp_path, [500] * 64, LASTING, 4, blocks=1)
    assert seconds == pytest.approx(32_000 / 32 * 1e-6, rel=0.02)


def test_a_variable_takes_nothing_of_the_budget(tmp_path):
    script = Script()
    script.alloc("data", 0, 64 * MIB)
    script.alloc("coefficients", 64 * MIB, 128, kind=VARIABLE)
    result = predict(script.save(tmp_path / "a.umt"), "--backend=pinned", "--budget", 64 * MIB)
    assert result["totals"]["d2h_bytes"] == 0


def test_calibrate_finds_the_rate_of_the_fake_link(fake):
    measured = json.loads(fake.umtune("calibrate", "--json", "-o", "fake.machine").stdout)
    rates = [measured[key] for key in ("to_device_bytes", "to_host_bytes", "read_bytes")]
    assert rates == pytest.approx([50e9] * 3, rel=0.01)
    assert measured["remaps"] != 6700, "it is as built in"


@pytest.mark.gpu
def test_calibrate_measures_the_link_and_keeps_the_paging_scale(tmp_path):
    first = umtune_json("calibrate")
    assert first["source"] == "measured"
    assert 1e8 < first["read_bytes"] < first["device_bytes"]
    assert 1e4 < first["round_trips"] < first["read_requests"] / 10
    Path(first["path"]).write_text(f"umtune-machine 1\nname {first['name']}\npaging_scale 2.5\n")
    assert umtune_json("calibrate")["paging_scale"] == 2.5
    log = Log().alloc("array", MIB).launch(reads=["array"]).save(tmp_path)
    assert predict(log, "--machine", first["path"])["machine"] == first["name"]
