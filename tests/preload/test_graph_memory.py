"""What a graph allocates counts against the budget for as long as it can be allocated."""

import pytest
from harness import MIB, by_name

SCRATCH = ["capture", "alloc-async t 6M", "write k t", "free-async t", "instantiate"]
OUTPUT = ["capture", "alloc-async t 6M", "fill 7 t", "instantiate"]
FREEING = ["capture", "free-async t", "instantiate", "replay"]
ROOM = ["sync context", "alloc b 8M", "where b", "free b"]


@pytest.mark.parametrize("graph", [[*SCRATCH, "replay"], SCRATCH, OUTPUT, ["alloc-in-graph t 6M"]])
def test_its_room_comes_back_with_the_executable(either, graph):
    assert either([*graph, *ROOM, "graph-destroy", *ROOM]).host_mib() == [6, 0]


@pytest.mark.parametrize("free", [["free t"], ["free-async t"], FREEING], ids=str)
def test_what_a_launch_left_counts_until_it_is_freed(either, free):
    played = either([*OUTPUT, "replay", "graph-destroy", *ROOM, "word t", *free, *ROOM])
    assert (played.host_mib(), played.lines[1]) == ([6, 0], "0x7")


@pytest.mark.parametrize("free", ["free t", "free-async t"])
def test_a_free_leaves_room_for_the_next_launch(either, free):
    script = [*OUTPUT, "replay", "sync", free, "alloc a 8M", "where a", "replay", "word t"]
    played = either(script)
    assert (played.host_mib(), played.lines[1]) == ([6], "0x7")


def test_it_counts_while_its_last_launch_is_under_way(either):
    script = [*SCRATCH, "gate", "replay", "graph-destroy", "alloc a 8M", "where a", "open"]
    assert either([*script, "free a", *ROOM]).host_mib() == [6, 0]


def test_it_ends_with_its_context(either):
    assert either([*SCRATCH, "replay", "reset", *ROOM]).host_mib() == [0]


def test_nodes_that_use_the_same_addresses_count_as_the_largest(either):
    script = [*SCRATCH[:-1], "alloc-async u 2M", "free-async u", "instantiate", "replay"]
    assert either([*script, *ROOM]).host_mib() == [6]


def test_graphs_that_take_turns_are_refused_only_if_one_alone_is_too_large(either):
    large = ["capture", "alloc-async v 10M", "free-async v", "try instantiate"]
    played = either([*SCRATCH, "replay", "sync"] * 3 + large)
    assert played.lines == ["instantiate: error 2"] and "raise --budget" in played.stderr


def test_what_outlives_a_launch_shares_with_no_other_graph(either):
    assert either([*SCRATCH, *OUTPUT[:-1], "try instantiate"]).lines == ["instantiate: error 2"]


def test_without_a_budget_the_driver_keeps_its_reserve(either):
    played = either([*SCRATCH, "replay", "graph-destroy", *ROOM], budget=0)
    assert "cuDeviceGraphMemTrim" not in played.calls


def test_a_recording_has_its_name_and_its_end(fake):
    fake.record(["repeat 3", *SCRATCH, "replay", "graph-destroy", "end"])
    shown = fake.show()
    assert (shown["peak_bytes"], by_name(shown["objects"])["t"]["allocations"]) == (6 * MIB, 3)
