"""Contexts, captures, errors, and which calls wait."""

import pytest
from harness import MIB

ILLEGAL_ADDRESS = "error 700"


@pytest.mark.parametrize("free", ["free a", "reset", "free m"])
def test_a_thread_that_waits_for_the_gpu_keeps_no_other_out(either, free):
    other = ["meanwhile", "sleep 30", "alloc-async b 1M", "memory", "open", "end"]
    script = ["alloc a 12M", "alloc-managed m 1M", "in s", "gate kernel", "write k a", *other]
    played = either([*script, free, "say returned", "join"], env={"UMTUNE_NO_MANAGED": 1})
    assert played.lines[1:] == ["returned"]


@pytest.mark.parametrize("measures", [False, True])
def test_a_launch_that_blocks_keeps_no_other_thread_out(either, measures):
    other = ["meanwhile", "sleep 30", "in t", "read other a", "alloc b 1M", "open", "end"]
    script = ["alloc a 12M", "in s", "gate", *other, "read k a", "say returned", "join"]
    played = either(script, measures=measures, env={"FAKE_QUIRKS": "short-queues"})
    assert played.lines == ["returned"]


@pytest.mark.parametrize("size", ["4K", "4M", "12M"])
@pytest.mark.parametrize("budget", [0, 8])
def test_a_free_reports_a_kernel_that_died(either, budget, size):
    script = [f"alloc a {size}", "reserve nothing 2M", "write k nothing", "try free a"]
    assert either(script, budget=budget, may_fault=True).lines == [f"free: {ILLEGAL_ADDRESS}"]


def test_a_free_waits_for_the_work_that_uses_the_memory(either):
    script = ["repeat 10", "alloc a 12M", "in s", "fill 1 a 0 4", "fill 1 a 11M 4", "free a", "end"]
    assert either([*script, "query"]).lines == ["done"]


@pytest.mark.parametrize("pointer", ["a", "b"])
def test_freeing_twice_is_an_error(either, pointer):
    script = ["alloc a 12M", "alloc b 4K", "alloc c 4K", f"free {pointer}", f"try free {pointer}"]
    assert either(script).lines == ["free: error 1"]


@pytest.mark.parametrize("call", ["clear-blocking a 8M", "copy-blocking b a 8M", "copy b a 8M"])
def test_memsets_and_copies_within_the_device_do_not_wait(either, call):
    script = ["alloc b 4M", "alloc a 12M", "in legacy", "gate", call, "query", "open", "sync"]
    assert either(script).lines == ["busy"]


def test_a_copy_from_another_context_follows_its_work(either):
    opener = ["meanwhile", "sleep 50", "open", "end"]
    script = ["alloc to 12M", "context c", "alloc from 2M", "gate", "fill 7 from", "device 0"]
    script += [*opener, "copy-peer to from", "word to", "join"]
    assert either(script).lines == ["0x7"]


@pytest.mark.parametrize(
    "ending", [["reset"], ["release-context", "context-state", "device 0"]], ids=str
)
def test_the_end_of_the_primary_context_gives_the_budget_back(either, ending):
    script = ["array t 2M", "alloc a 12M", "read reuse a", *ending, "alloc b 8M", "where b"]
    played = either(script)
    assert played.host_mib() == [0] and "active" not in played.lines


def test_a_release_that_is_not_the_last_loses_nothing(either):
    script = ["device 0", "alloc a 12M", "fill 7 a", "release-context", "word a 11M"]
    assert either(script).lines == ["0x7"]


def test_a_context_takes_only_its_own_memory_with_it(either):
    script = ["alloc a 4K", "fill 7 a", "context c", "alloc b 4K", "alloc big 12M"]
    script += ["context-destroy c", "device 0", "word a", "memory"]
    assert either(script).lines == ["0x7", f"{8 * MIB - 4096} free of {8 * MIB}"]


GREEN = ["context g green", "alloc a 12M", "fill 7 a", "read reuse a", "sync", "device 0"]
GREEN += ["context-destroy g", "alloc b 12M", "read reuse b", "word a 11M", "free a", "free b"]


def test_a_green_contexts_memory_is_the_primarys(either):
    assert either(GREEN).lines == ["0x7"]


def test_a_green_context_that_has_ended_is_left_alone_by_the_recorder(fake):
    assert fake.record(GREEN).stdout == "0x7\n"
    assert not [call for call in fake.calls() if call.startswith("rejected")]
    assert (fake.show()["complete"], fake.show()["launches"]) == (True, 2)


def test_the_end_of_one_context_does_not_hide_anothers_capture(either):
    other = ["meanwhile", "context c", "alloc x 12M", "free x", "context-destroy c", "end", "join"]
    script = ["alloc a 4M", "alloc b 12M", "clear a", "sync", "capture", "write k a", *other]
    script += ["free b", "instantiate", "replay", "sum a", "alloc c 4M", "where c"]
    played = either(script)
    assert (played.lines[0], played.host_mib()) == (f"a: {MIB}", [0])


def test_a_capture_that_cannot_begin_leaves_no_trace(either):
    script = ["in legacy", "try capture again", "capture", "try capture again", "instantiate"]
    assert either([*script, "alloc a 8M", "free a", "array t 8M"]).lines == [
        "capture: error 900",
        "capture: error 401",
    ]


@pytest.mark.parametrize("node", ["fill 5 a", "copy a source"])
def test_a_graphs_node_can_be_pointed_at_any_buffer(either, node):
    script = ["alloc source 1M", "fill 5 source", "sync", "alloc a 1M", "alloc pad 12M"]
    script += ["alloc b 4M", "where b", "capture", node, "instantiate"]
    script += [f"redirect-{node.split()[0]} 0 b", "where b 0 1M", "replay", "word b"]
    played = either(script)
    assert (played.host_mib(), played.lines[-1]) == ([4, 0], "0x5")


@pytest.mark.parametrize("exit_", ["exit 0", "exit 0 at-once"])
def test_a_recording_is_whole_however_the_program_exits(fake, exit_):
    fake.record(["alloc a 1M", "write k a", "fork", "exit 0 at-once", "end", "write k a", exit_])
    assert (fake.show()["complete"], fake.show()["launches"]) == (True, 2)


def test_a_signal_handler_can_exit_from_inside_the_driver(fake):
    fake.record(["alloc a 1M", "gate", "write k a", "exit-in-handler 9"], status=9, timeout=60)
