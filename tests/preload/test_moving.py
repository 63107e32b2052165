"""The moving back end. The fake's `reuse` kernel reads its range 31 times; any other, once."""

import random
import re

import pytest
from harness import MIB, PUPPET

BUDGET = 16
BOTH = ["alloc a 16M", "alloc b 16M", "fill 1 a", "fill 2 b"]
SUMS = [f"a: {4 * MIB}", f"b: {8 * MIB}"]

C10 = """
struct device { char type, index; };
void report(void *start, long bytes, long allocated, long reserved, struct device device)
    __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report(void *start, long bytes, long allocated, long reserved, struct device device) {}
int allocated(void *start, long bytes) { report(start, bytes, 0, 0, (struct device){1}); return 0; }
int freed(void *start, long bytes) { return allocated(start, -bytes); }
"""
PRINTER = """
#include <stdio.h>
static char buffer[256];
int print(void)
{
    return setvbuf(stdout, buffer, _IOFBF, sizeof buffer) || printf("%999d\\n", 7) < 0;
}
"""
VERBS = """
void *ibv_reg_mr(void *domain, void *start, unsigned long bytes, int access) { return start; }
int enrol(void *start, unsigned long bytes) { return ibv_reg_mr(0, start, bytes, 0) != start; }
"""


@pytest.fixture
def move(play):
    return lambda script, *options, **more: play(
        script, *options, **{"budget": BUDGET, "measures": True, **more}
    )


def often(step, times=6):
    return [f"repeat {times}", step, "sync", "end"]


def turns(count, verb="read"):
    """Each buffer is used for a while in turn, starting with the one that is on the host."""
    return [f"repeat {count}", *often(f"{verb} reuse b", 3), *often(f"{verb} reuse a", 3), "end"]


def moved_mib(played):
    return played.figures["h2d_bytes"] / MIB, played.figures["d2h_bytes"] / MIB


def test_what_is_reused_comes_in_and_the_run_says_so(move):
    script = [*BOTH, *often("read reuse b", 20), "where a", "where b", "sum a", "sum b"]
    played = move(script)
    assert (played.host_mib(), played.lines[2:], moved_mib(played)) == ([16, 0], SUMS, (16, 16))
    closing = (
        r"umtune: moved 16.0 MiB in and 16.0 MiB out, .* in \d+ batch.*; most for b \(16.0 MiB\)"
    )
    assert re.search(closing, played.stderr)
    fixed = move(script, "--backend=pinned")
    assert (fixed.host_mib(), moved_mib(fixed)) == ([0, 16], (0, 0))
    assert "moved" not in fixed.stderr
    assert played.figures["kernel_seconds"] < fixed.figures["kernel_seconds"] / 3
    assert played.figures["elapsed_seconds"] >= played.figures["kernel_seconds"] > 0


def test_the_closing_line_does_not_split_a_line_of_the_programs(fake):
    script = [f"library {fake.library('libprint.so', PRINTER)}", *BOTH]
    script += [*often("read reuse b", 20), "call print"]
    in_one_file = ["sh", "-c", '"$@" 2>&1', "sh", PUPPET, *script]
    own, closing = fake.umtune("run", "--budget=16M", "--", *in_one_file).stdout.splitlines()
    assert own == "7".rjust(999) and closing.startswith("umtune: moved")


def test_what_is_read_once_is_read_where_it_lies(move):
    played = move([*BOTH, "repeat 40", "read once a", "read once b", "sync", "end"])
    assert moved_mib(played)[0] <= 16, "fetching each time would take 1280 MiB"


def test_a_pass_over_all_the_parts_of_an_allocation_brings_them_in(move):
    script = ["alloc a 16M", "alloc b 16M", "read part b 2M 2M", *often("read reuse b", 20)]
    assert move([*script, "where b"]).host_mib()[0] <= 4


def test_what_fits_never_moves(move):
    played = move(["alloc a 16M", *often("write reuse a")])
    assert (moved_mib(played), played.peak["host"]) == ((0, 0), 0)


def test_chunks_that_are_clean_leave_with_no_copy(move):
    clean, dirty = (move([*BOTH, *turns(10, verb)]) for verb in ("read", "write"))
    assert moved_mib(dirty)[1] >= moved_mib(dirty)[0] >= 10 * 16
    assert moved_mib(clean)[1] < 0.8 * moved_mib(clean)[0] and "with no copy" in clean.stderr


@pytest.mark.parametrize("offset", [0, 5 * MIB + 4, 16 * MIB - 4])
def test_one_changed_word_is_copied(move, offset):
    change = [*often("read reuse b"), "where b", f"fill 9 b {offset} 4", *often("read reuse a")]
    played = move([*BOTH, *turns(6), *change, "where b", f"word b {offset}", "sum b"])
    assert played.host_mib() == [0, 16] and "with no copy" in played.stderr
    assert played.lines[2:] == ["0x9", f"b: {8 * MIB + 7}"]


def test_memory_that_nothing_has_written_comes_in_with_no_copy(move):
    script = [*BOTH, *turns(2), "free b", "alloc b 16M", "read reuse b", "where b"]
    before, after = move(script[:-3]), move(script)
    assert after.host_mib() == [0] and moved_mib(after)[0] == moved_mib(before)[0]


def test_new_memory_that_an_earlier_kernel_has_written_is_copied(move):
    script = [
        "alloc-host mailbox 8",
        *BOTH,
        *turns(2),
        "free b",
        "gate",
        "write-as-told mailbox 16M",
    ]
    script += ["alloc b 16M", "tell mailbox b", "open", "sync", "read reuse b", "where b", "sum b"]
    played = move(script)
    assert played.host_mib() == [0]
    assert int(played.lines[1].split()[1]) >= 4 * MIB, "the kernel added 1 to each word"


def torch_pool(fake, *steps):
    """`a` is a framework's block, and gives way to `b`."""
    script = [f"library {fake.library('libc10.so', C10)}", *BOTH, "call allocated a", "write k a"]
    return [*script, *steps, *often("read reuse b"), "where a"]


def test_a_block_that_its_framework_has_freed_is_not_copied(fake, move):
    live, dead = (move(torch_pool(fake, *steps)) for steps in ([], ["call freed a"]))
    assert (live.host_mib(), moved_mib(live)) == ([16], (16, 16))
    assert (dead.host_mib(), moved_mib(dead)) == ([16], (16, 0))


@pytest.mark.parametrize("filled, copied_mib", [("c", 0), ("b", 16)])
def test_a_new_block_needs_no_copy_unless_a_memset_wrote_to_it(fake, move, filled, copied_mib):
    script = [f"library {fake.library('libc10.so', C10)}", "alloc-host c 4K", *BOTH, *turns(2)]
    steps = ["call allocated b", f"fill 3 {filled} 0 4", "read reuse b", "where b", "word b 0"]
    before, after = move(script), move([*script, *steps])
    assert (after.host_mib(), moved_mib(after)[0] - moved_mib(before)[0]) == ([0], copied_mib)
    assert (after.lines[-1] == "0x3") == bool(copied_mib)


def test_only_the_live_part_of_a_chunk_is_copied(fake, move):
    """Each chunk has 8 MiB, of which the second quarter stays alive."""
    script = [f"library {fake.library('libc10.so', C10)}", "alloc a 128M", "alloc b 128M"]
    script += ["call allocated a", "fill 5 a", "call freed a"]
    script += [f"call allocated a {mib}M 2M" for mib in range(2, 128, 8)]
    script += ["read k b 0 4", *often("read reuse b"), "where a", "word a 3M"]
    script += ["call allocated a 0 2M", *often("read reuse a 2M 2M", 30), "word a 3M"]
    played = move(script, budget=128)
    assert (played.host_mib(), played.lines[1:]) == ([128], ["0x5", "0x5"])
    assert played.figures["d2h_bytes"] <= (32 + 8) * MIB


@pytest.mark.parametrize("seed", range(3))
def test_blocks_that_come_and_go_in_a_pool_keep_their_words(fake, move, seed):
    """Blocks of 3 MiB straddle the chunks of 6 MiB, and the 2 MiB by which those are copied."""
    draw, live, expected = random.Random(seed), {}, []
    script = [f"library {fake.library('libc10.so', C10)}", "alloc pool 192M"]
    script += ["call allocated pool", "call freed pool"]

    def check(mib):
        script.extend(f"word pool {mib * MIB + offset}" for offset in (0, MIB, 3 * MIB - 4))
        expected.extend([hex(live[mib])] * 3)

    for _ in range(200):
        mib = draw.randrange(1, 189, 3)
        block = f"pool {mib}M 3M"
        if mib not in live:
            live[mib] = draw.randrange(1000)
            script += [f"call allocated {block}", f"fill {live[mib]} {block}"]
        elif draw.random() < 0.5:
            check(mib)
            script += ["sync", f"call freed {block}"]
            del live[mib]
            continue
        writes = draw.random() < 0.5
        script += [f"{'write' if writes else 'read'} reuse {block}"] * 2
        live[mib] += 2 * writes
    for mib in live:
        check(mib)
    played = move(script, budget=96)
    assert played.lines == expected
    assert min(moved_mib(played)) > 16 and "with no copy" in played.stderr


@pytest.mark.parametrize(
    "steps",
    [
        ["capture", "read k a", "call freed a", "instantiate"],
        ["capture", "call allocated a", "read k a", "instantiate", "call freed a"],
        ["call freed a", "read k a"],
        ["call freed a", "call allocated a 1M 1M", "fill 2 a 1M 1M"],
    ],
    ids=["freed in a capture", "allocated in one", "used after its free", "partly used again"],
)
def test_a_block_that_may_yet_be_read_is_copied(fake, move, steps):
    played = move([*torch_pool(fake, *steps), "word a 1M"])
    assert (played.host_mib(), played.lines[-1]) == ([16], "0x2")


def test_a_short_host_budget_is_enough_and_a_shorter_one_fails_cleanly(move):
    script = [
        *BOTH,
        *turns(3, "write"),
        *often("read reuse b"),
        "where b",
        "try alloc c 8M",
        "sum b",
    ]
    played = move(script, "--host-budget=20M")
    assert played.lines[1:] == ["alloc: error 2", f"b: {(2 + 9) * 4 * MIB}"]
    assert played.host_mib() == [0] and played.peak["host"] <= 22 * MIB
    assert "--host-budget" in played.stderr


def test_with_no_host_memory_to_spare_results_are_still_right(move):
    played = move([*BOTH, *turns(3), "sum a", "sum b"], "--host-budget=16M")
    assert played.lines == SUMS and played.figures["host_peak_bytes"] == 16 * MIB


@pytest.mark.parametrize("gate", ["gate", "gate function", "gate kernel"])
def test_work_that_waits_for_the_host_only_puts_moves_off(move, gate):
    script = [
        *BOTH,
        "sync",
        "in waiting",
        gate,
        "in busy",
        *often("read reuse b"),
        "where b",
        "open",
    ]
    played = move([*script, *often("read reuse b", 300), "where b", "sum a", "sum b"])
    assert (played.host_mib(), played.lines[2:]) == ([16, 0], SUMS)


def test_a_thread_inside_a_blocking_copy_only_puts_moves_off(move):
    script = [*BOTH, "alloc small 1M", "sync", "in legacy", "gate", "in busy"]
    script += ["meanwhile", "in other", "upload small", "end", "sleep 30"]
    played = move([*script, *often("read reuse b"), "open", "join", "sum a", "sum b"])
    assert played.lines == SUMS


def test_nothing_moves_during_another_threads_capture(move):
    other = ["meanwhile", "in s", "repeat 6", "read reuse b", "end", "where b", "end", "join"]
    script = [*BOTH, "read reuse b", "sync", "free b", "alloc b 16M", "capture", "read k a", *other]
    played = move([*script, "instantiate", *often("read reuse b"), "where b"])
    assert played.host_mib() == [16, 0]


def test_a_kernel_reaches_what_no_parameter_shows(move):
    script = ["alloc holder 8", *BOTH, "repeat 10", "read reuse b", "write-through holder a", "end"]
    assert move([*script, "sum a"]).lines == [f"a: {11 * 4 * MIB}"]


HOLDS = {
    "IPC": ["export a"],
    "SYNC_MEMOPS": ["sync-memops a"],
    "verbs": ["library ./libibverbs.so.1", "call enrol a"],
    "a graph's memset": ["capture", "fill 1 a", "instantiate"],
    "a graph's copy": ["capture", "copy a pinned", "instantiate"],
    "a conditional node": ["instantiate-if 1 a"],
}


@pytest.mark.parametrize("way", HOLDS)
def test_memory_that_others_can_reach_stays(fake, move, way):
    fake.library("libibverbs.so.1", VERBS)
    script = [
        "alloc-host pinned 8M",
        "alloc a 8M",
        "alloc b 16M",
        "clear a",
        "clear b",
        *HOLDS[way],
    ]
    script += [*often("read reuse b"), "where a"]
    released = ["graph-destroy", *often("read reuse b", 30), "where a"] * way.startswith("a ")
    assert move([*script, *released]).host_mib() == [0, 8][: 1 + bool(released)]


@pytest.mark.parametrize("way", ["IPC", "SYNC_MEMOPS", "verbs"])
def test_it_comes_to_the_device_before_others_reach_it(fake, move, way):
    fake.library("libibverbs.so.1", VERBS)
    played = move(["alloc b 16M", "alloc a 8M", "fill 1 a", *HOLDS[way], "where a", "sum a"])
    assert (played.host_mib(), played.lines[1]) == ([0], f"a: {2 * MIB}")


def test_a_rule_fixes_a_place_and_the_rest_moves(move):
    script = [
        *BOTH,
        "alloc c 16M",
        *often("read reuse b"),
        *often("read reuse c"),
        "where b",
        "where c",
    ]
    assert move(script, "--policy=b=host").host_mib() == [16, 0]


def test_a_library_that_submits_work_unseen_stops_moves(fake, move):
    optix = fake.library("libnvoptix.so.1", "int unused;")
    played = move([*BOTH, f"library {optix}", *often("read reuse b"), "where b"])
    assert played.host_mib() == [16] and "libnvoptix gives the GPU work" in played.stderr


def test_a_programs_own_mappings_move_in_all_their_views(move):
    script = [
        "alloc a 16M",
        "create h 8M",
        "reserve b 16M",
        "map h b",
        "map h b 8M",
        "fill 2 b 0 8M",
    ]
    script += [*often("write reuse b 0 8M"), "where b", "word b 15M"]
    played = move(script)
    assert (played.host_mib(), played.lines[1]) == ([0], "0x8")


def test_moves_go_on_after_a_reset(move):
    script = [*BOTH, *turns(1), "reset", *BOTH, *often("read reuse b"), "where b", "sum a", "sum b"]
    played = move(script)
    assert (played.host_mib(), played.lines[1:]) == ([0], SUMS)


def test_a_shortage_passes_with_no_further_allocation(move):
    script = ["neighbour 1016M", "alloc a 16M", *often("read reuse a"), "where a", "neighbour 0"]
    assert move([*script, *often("read reuse a", 40), "where a"]).host_mib() == [8, 0]


@pytest.mark.parametrize(
    "reuse, directions", [("reuse * reuse 31\n", {"gpu0", "host"}), ("", set())]
)
def test_under_managed_the_same_moves_are_prefetches(fake, reuse, directions):
    (fake.folder / "p").write_text(f"umtune-plan 1\nbackend managed\n{reuse}")
    done = fake.umtune(
        "run", "--plan=p", "--budget=16M", script=[*BOTH, *turns(3), "sum a", "sum b"]
    )
    assert done.stdout.splitlines() == SUMS
    prefetches = [call for call in fake.calls() if call.startswith("prefetch")]
    assert {word for call in prefetches for word in call.split()} & {"gpu0", "host"} == directions
