"""The fake driver shows the faults that other tests rely on it to show."""

import pytest
from harness import MIB, PUPPET

POISON, ILLEGAL_ADDRESS, INVALID_VALUE = "0xdead0000", "error 700", "error 1"
SEEDS = range(12)
MAPPED = ["create h 2M", "reserve a 2M", "map h a"]


@pytest.fixture
def play(fake):
    def play(*script, status=0, **env):
        return fake.run(PUPPET, *script, env=env, status=status, timeout=60).stdout.splitlines()

    return play


def outcomes(play, *script):
    return {play(*script, FAKE_SEED=seed)[-1] for seed in SEEDS}


def test_data_go_with_the_handle(play):
    move = ["sync", "unmap a", "create g 2M host", "map g a", "word a"]
    alias = ["reserve b 4M", "map h b", "map h b 2M", "fill 8 b 0 4", "word b 2M", "word b 4"]
    assert play(*MAPPED, "fill 7 a", *move, *alias) == [POISON, "0x8", "0x7"]


def test_untouched_memory_costs_nothing(play):
    script = ["alloc a 60G", "read look a", "word a 50G", "resident"]
    word, resident = play(*script, FAKE_GPU_BYTES="64G")
    assert word == POISON and int(resident.split()[0]) < 1024 * 1024


@pytest.mark.parametrize("harm", ["unmap a", "access 0 a", "access 1 a"])
def test_work_that_loses_its_memory_leaves_a_sticky_error(fake, play, harm):
    script = [*MAPPED, "gate", "write fill a", harm, "open", "try sync", "try alloc b 1M"]
    assert play(*script) == [f"sync: {ILLEGAL_ADDRESS}", f"alloc: {ILLEGAL_ADDRESS}"]
    assert any(call.startswith("illegal address: fill touched") for call in fake.calls())


def test_a_free_waits_for_work_without_keeping_other_threads_out(play):
    other = ["meanwhile", "sleep 20", "alloc b 1M", "say opening", "open", "end"]
    script = ["alloc a 1M", "gate", "write fill a", *other, "free a", "say freed", "join", "sync"]
    assert play(*script) == ["opening", "freed"]


@pytest.mark.parametrize(
    ("first", "second", "is_ordered"),
    [
        (["in s"], ["in t"], False),
        (["in s"], ["event e", "in t", "after e"], True),
        (["in s"], ["in t", "event e context", "after e"], True),
        (["in s blocking"], ["in legacy"], True),
        (["in legacy"], ["in per-thread"], True),
        (["in per-thread"], ["in s blocking"], False),
    ],
)
def test_only_what_cuda_orders_is_ordered(play, first, second, is_ordered):
    script = ["alloc a 4", *first, "fill 1 a", *second, "fill 2 a", "sync context", "word a"]
    assert outcomes(play, *script) == ({"0x2"} if is_ordered else {"0x1", "0x2"})


@pytest.mark.parametrize("kind", ["", " function", " kernel"])
def test_a_gate_holds_its_own_stream_alone(play, kind):
    script = ["alloc a 4", "in s", f"gate{kind}", "fill 2 a", "in t", "fill 1 a", "word a"]
    assert play(*script, "in s", "query", "open", "word a") == ["0x1", "busy", "0x2"]


def test_host_memory_costs_fifty_times_as_much(play):
    script = ["create h 512M", "create g 512M host", "reserve a 1G", "map h a", "map g a 512M"]
    script += ["event x", "read look a 0 512M", "event y", "read look a 512M", "event z"]
    near, far = map(float, play(*script, "elapsed x y", "elapsed y z"))
    assert far / near == pytest.approx(50, rel=0.02)


@pytest.mark.parametrize("call", ["sync context", "event e context", "alloc a 1M"])
def test_another_threads_wait_breaks_a_capture(play, call):
    script = ["capture", "meanwhile", f"try {call}", "end", "join", "try instantiate"]
    assert play(*script) == [f"{call.split()[0]}: error 900", "instantiate: error 901"]


def test_the_card_is_finite_and_the_log_has_the_peaks(fake, play):
    script = [*MAPPED, "release h", "create g 6M host", "try alloc b 3M", "unmap a", "alloc b 3M"]
    assert play(*script, FAKE_GPU_BYTES="4M") == ["alloc: error 2"]
    peak = [call for call in fake.calls() if call.startswith("peak")][-1]
    assert peak.endswith(f"host={6 * MIB} gpu0={3 * MIB}")


def test_mappings_are_unmapped_whole(play):
    script = ["create h 4M", "reserve a 8M", "map h a", "map h a 4M", "try unmap a 0 2M"]
    script += ["release h", "retain g a 5M", "location g", "access-of a", "unmap a", "unreserve a"]
    assert play(*script) == [f"unmap: {INVALID_VALUE}", "device", "3"]


def test_a_reset_takes_plain_memory_alone(play):
    script = [*MAPPED, "alloc-async b 4", "alloc c 4", "fill 1 a", "fill 2 b", "reset"]
    script += ["word a", "word b", "try word c", "release-context", "context-state"]
    assert play(*script, "release-context", "context-state") == [
        *("0x1", "0x2", f"word: {INVALID_VALUE}"),
        *("active", "inactive"),
    ]


def test_a_pool_keeps_accounts_and_its_limit(play):
    script = ["pool p 8", "pool-choose p", "pool-keep p 4", "alloc-async a 6", "pool-holds p a"]
    script += ["try pool-alloc p b 6", "gate", "free-async a", "pool-use p", "open", "sync"]
    assert play(*script, "pool-use p") == [
        *("yes", "pool-alloc: error 2"),
        *("used 0, at most 6, reserved 6", "used 0, at most 6, reserved 4"),
    ]


def test_another_process_shares_plain_memory_and_exportable_handles(play):
    script = ["alloc a 1M", "export a ipc", "child import,b,1M,ipc fill,5,b close,b", "word a"]
    script += ["create h 2M host exportable", "reserve m 2M", "map h m", "export-handle h 90"]
    script += ["child import-handle,g,2M,90 location,g reserve,n,2M map,g,n fill,6,n sync"]
    assert play(*script, "word m", "try export m") == [
        *("0x5", "host", "0x6"),
        f"export: {INVALID_VALUE}",
    ]


def test_pointer_attributes_tell_plain_from_mapped_memory(play):
    script = [*MAPPED, "alloc b 100", "sync-memops b", "try sync-memops a", "attribute ipc a"]
    script += ["attribute sync-memops b", "attribute start b 50", "range b 50"]
    assert play(*script) == [
        "sync-memops: error 801",
        "ipc 0",
        "sync-memops 1",
        "start 0",
        "100 at 0",
    ]
