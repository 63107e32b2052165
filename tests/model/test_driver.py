"""The Unified Memory model against cases worked by hand from the driver's source, and against
published times of single faults. Its page is 64 KiB, so it has 32 to a block."""

import pytest
from harness import KIB, MIB
from model.cases import (
    ACCESSED_BY,
    BLOCK,
    CPU,
    DISCARD,
    GPU,
    PREFERRED,
    PREFETCH,
    READ_MOSTLY,
    Log,
    Program,
    predict,
)
from recording.script import PAGE, picked

MOVES = ("faults", "h2d_bytes", "evictions", "d2h_bytes")


@pytest.fixture
def replay(tmp_path):
    def totals(program, *, capacity=64, release=580):
        machine = tmp_path / "machine"
        machine.write_text(f"umtune-machine 1\ndriver_release {release}\n")
        path = program.save(tmp_path if isinstance(program, Log) else tmp_path / "program.umt")
        return predict(path, "--budget", capacity * BLOCK, "--machine", machine)["totals"]

    return totals


def test_a_sequential_read_takes_six_faults(replay):
    assert picked(replay(Program(1).load(0)), *MOVES) == (6, BLOCK, 0, 0)


def test_first_touch_copies_nothing(replay):
    totals = replay(Program(1, filled=False).load(0, write=True).cpu())
    assert picked(totals, *MOVES, "cpu_faults") == (6, 0, 0, BLOCK, 6)


def test_exactly_half_is_never_dense_enough(replay):
    half = Program(1).touch(range(0, 32, 2), words=1)
    assert picked(replay(half), *MOVES) == (16, MIB, 0, 0)
    assert picked(replay(half.touch([1], words=1)), *MOVES) == (17, BLOCK, 0, 0)


@pytest.mark.parametrize(("pages", "moved"), [([0], 64), ([0, 2], 128), ([0, 1, 2], 256)])
def test_a_few_faults_move_their_dense_region(replay, pages, moved):
    totals = replay(Program(1).touch(pages, words=256))
    assert picked(totals, "faults", "h2d_bytes") == (len(pages), moved * KIB)


@pytest.mark.parametrize(
    ("pages", "moved"),
    [
        ([0, 2], 128),
        ([0, 1, 2], 256),
        ([*range(0, 32, 2)], 1024),
        ([1, *range(0, 32, 2)], 2048),
        # One at a time, these would bring 512 KiB.
        ([0, 1, 2, 4], 320),
    ],
)
def test_one_batch_asks_the_tree_once(replay, pages, moved):
    totals = replay(Program(1).crowd(dict.fromkeys(pages, 1)))
    assert picked(totals, "faults", "h2d_bytes") == (len(pages), moved * KIB)


def test_a_batch_shares_the_cost_of_its_faults(replay):
    pages = range(0, 256, 2)
    together = replay(Program(8, filled=False).crowd(dict.fromkeys(pages, 1)))
    apart = replay(Program(8, filled=False).touch(pages, words=1))
    assert together["faults"] == apart["faults"] == 128
    assert together["seconds"] < apart["seconds"] / 2


def test_a_wide_sweep_takes_some_tens_of_faults_a_block(replay):
    """As published: 55 for each block of a stencil."""
    totals = replay(Program(1).crowd(dict.fromkeys(range(32), 1), words=PAGE // 4))
    assert picked(totals, "faults", "h2d_bytes") == (48, BLOCK)


def test_regions_are_cut_at_the_end_of_a_short_block(replay):
    assert picked(replay(Program(3 / 32).load(0)), *MOVES) == (2, 192 * KIB, 0, 0)


@pytest.mark.parametrize(("release", "cpu_faults"), [(580, 6), (590, 512)])
def test_preferring_the_gpu_creates_a_block_at_once(replay, release, cpu_faults):
    program = Program(1, filled=False).hint(PREFERRED, GPU).load(0).cpu()
    totals = replay(program, release=release)
    assert picked(totals, *MOVES, "cpu_faults") == (1, 0, 0, BLOCK, cpu_faults)


@pytest.mark.parametrize(
    ("hints", "faults"),
    [
        ([(PREFERRED, CPU)], 512),
        ([(PREFERRED, CPU), (ACCESSED_BY, GPU)], 0),
        ([(ACCESSED_BY, GPU)], 0),
    ],
)
def test_preferring_the_cpu_faults_on_every_small_page_unless_mapped(replay, hints, faults):
    program = Program(1)
    for hint in hints:
        program.hint(*hint)
    assert picked(replay(program.load(0)), *MOVES, "remote_bytes") == (faults, 0, 0, 0, BLOCK)


def test_read_mostly_duplicates_and_a_write_collapses(replay):
    keys = ("faults", "h2d_bytes", "cpu_faults", "d2h_bytes")
    program = Program(1).hint(READ_MOSTLY).load(0).cpu()
    assert picked(replay(program), *keys) == (6, BLOCK, 6, 0)
    assert picked(replay(program.touch([0], write=True, words=1)), *keys) == (7, BLOCK, 6, 0)
    # The driver copies 4 KiB back, which is less than the model's page.
    assert picked(replay(program.cpu(size=4)), *keys) == (7, BLOCK, 7, PAGE)


def test_read_mostly_before_initialisation_faults_on_every_small_page(replay):
    assert replay(Program(1, filled=False).hint(READ_MOSTLY).cpu(write=True))["cpu_faults"] == 512


@pytest.mark.parametrize(("refreshed", "faults"), [(False, 24), (True, 18)])
def test_hits_do_not_save_a_block_but_a_prefetch_does(replay, refreshed, faults):
    program = Program(3).load(0, 1, 0, 0, 0)
    if refreshed:
        program.hint(PREFETCH, GPU, 0, 1)
    assert picked(replay(program.load(2), capacity=2), *MOVES) == (18, 3 * BLOCK, 1, BLOCK)
    assert replay(program.load(0), capacity=2)["faults"] == faults


@pytest.mark.parametrize(("read_mostly", "out"), [(False, 22 * MIB), (True, 0)])
def test_a_cyclic_sweep_never_hits(replay, read_mostly, out):
    program = Program(5).hint(READ_MOSTLY) if read_mostly else Program(5)
    totals = replay(program.load(*[0, 1, 2, 3, 4] * 3), capacity=4)
    assert picked(totals, *MOVES) == (90, 30 * MIB, 11, out)


def test_sweeps_within_one_launch_count_as_those_between(replay):
    log = Log().alloc("array", 5 * BLOCK).launch(reads=["array"] * 3)
    assert picked(replay(log, capacity=4), *MOVES) == (90, 30 * MIB, 11, 22 * MIB)


@pytest.mark.parametrize("sweeps", [1, 2, 4])
def test_moments_tell_one_sweep_from_several(replay, sweeps):
    period = 32 // sweeps
    moments = {
        page: sum(1 << (page // 32 + period * i) for i in range(sweeps)) for page in range(256)
    }
    totals = replay(Program(8).crowd(moments, words=sweeps * PAGE // 4), capacity=6)
    assert totals["h2d_bytes"] == sweeps * 8 * BLOCK


def test_the_cliff_needs_more_blocks_at_once_than_fit_and_many_visits(replay):
    def fetched(capacity, visits):
        always = dict.fromkeys(range(96 * 32), 2**32 - 1)
        program = Program(96).crowd(always, words=32 * visits, depth=visits)
        return replay(program, capacity=capacity)["h2d_bytes"] / (96 * BLOCK)

    assert fetched(capacity=96, visits=16000) == 1
    assert fetched(capacity=64, visits=16) == 1
    assert fetched(capacity=64, visits=16000) > 100


def test_one_page_takes_a_whole_chunk(replay):
    program = Program(3).touch([0], words=1).touch([32], words=1).touch([64], words=1)
    assert picked(replay(program, capacity=2), *MOVES) == (3, 192 * KIB, 1, 64 * KIB)


@pytest.mark.parametrize(("hint", "out"), [(PREFETCH, BLOCK), (DISCARD, 0)])
def test_an_emptied_chunk_is_the_first_victim(replay, hint, out):
    program = Program(3).load(0, 1).hint(hint, CPU, 1, 1).load(2, 0)
    assert picked(replay(program, capacity=2), *MOVES) == (18, 3 * BLOCK, 0, out)


def test_an_oversized_prefetch_moves_everything_twice(replay):
    whole = Program(6).hint(PREFETCH).load(2, 3, 4, 5)
    assert picked(replay(whole, capacity=4), *MOVES) == (0, 24 * MIB, 8, 16 * MIB)
    by_block = Program(6)
    for block in range(6):
        by_block.hint(PREFETCH, GPU, block, 1)
    assert picked(replay(by_block, capacity=4), *MOVES) == (0, 12 * MIB, 2, 4 * MIB)


def test_accessed_by_maps_what_was_evicted(replay):
    program = Program(3).hint(ACCESSED_BY)
    for block in range(3):
        program.hint(PREFETCH, GPU, block, 1)
    totals = replay(program.load(0, 1, 2, 0, 1, 2), capacity=2)
    assert picked(totals, *MOVES, "remote_bytes") == (0, 6 * MIB, 1, BLOCK, 2 * BLOCK)


def test_ping_pong_moves_the_page_each_time(replay):
    log = Log().alloc("flag", 4 * KIB).launch(writes=["flag"])
    for _ in range(2):
        log.row("cpu-write", "flag").launch(writes=["flag"])
    assert picked(replay(log), *MOVES) == (3, 12 * KIB, 0, 8 * KIB)


# From the traces in gpgpu-sim_UVMSmart: a GTX 1080 Ti on PCIe 3.
@pytest.mark.parametrize(
    ("pages", "kib", "microseconds"),
    [
        ([0, 1, 2, 4, 8, 16], [64, 64, 128, 256, 512, 1024], [184, 25, 32, 49, 84, 157]),
        ([1, 3, 0, 4, 8, 16], [64, 64, 128, 256, 512, 1024], [176, 26, 48, 50, 85, 156]),
        ([1, 3, 5, 7, 0, 8, 16], [64] * 4 + [256, 512, 1024], [192, 25, 24, 24, 59, 84, 158]),
    ],
)
def test_single_faults_move_the_published_bytes(tmp_path, pages, kib, microseconds):
    log = Log().alloc("block", BLOCK).launch()
    runs = [
        predict(log.row("read", "block", page * PAGE, 4).save(tmp_path), "--machine", "pcie3")
        for page in pages
    ]
    assert [run["totals"]["faults"] for run in runs] == list(range(1, len(pages) + 1))
    assert [run["totals"]["h2d_bytes"] for run in runs] == [
        sum(kib[: i + 1]) * KIB for i in range(len(pages))
    ]
    assert runs[0]["seconds"] == pytest.approx(microseconds[0] * 1e-6, rel=0.15)
    after_the_first = runs[-1]["seconds"] - runs[0]["seconds"]
    assert after_the_first == pytest.approx(sum(microseconds[1:]) * 1e-6, rel=0.15)


def fetches(replay, moments):
    program = Program(64).crowd(moments, words=PAGE // 4, depth=4096)
    return replay(program, capacity=16)["h2d_bytes"] / (64 * BLOCK)


def test_a_sweep_whose_warps_drift_apart_is_still_one_sweep(replay):
    """Its leaders end at half time, and its laggards start there."""
    drifting = {page: 0x10001 << page // 128 for page in range(64 * 32)}
    assert fetches(replay, drifting) == 1


def test_a_straggler_does_not_shorten_the_use_of_other_pages(replay):
    always = dict.fromkeys(range(64 * 32), 2**32 - 1)
    early = {**dict.fromkeys(range(64 * 32), 2**12 - 1), 0: 2**32 - 1}
    assert fetches(replay, always) > 10
    assert fetches(replay, early) == pytest.approx(fetches(replay, always), rel=0.15)
