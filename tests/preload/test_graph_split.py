"""Data move inside a graph that uses more than the budget, and it stays the same graph."""

import pytest
from harness import MIB

WORDS = 2 * MIB  # of a buffer
BUFFERS = [step for name in "abc" for step in (f"alloc {name} 8M", f"clear {name}")]
SUMS = ["sync", "sum a", "sum b", "sum c"]


@pytest.fixture
def replay(play):
    def replay(nodes, steps, *options, **more):
        script = [*BUFFERS, "alloc-host h 4K", "alloc s 4K", "capture", *nodes, "instantiate"]
        return play([*script, *steps], *options, **{"budget": 12, "measures": True, **more})

    return replay


def in_turn(names, times=1):
    return [f"write reuse {name}" for name in names for _ in range(times)]


def sums(*counts):
    return [f"{name}: {count * WORDS}" for name, count in zip("abc", counts, strict=True)]


def test_each_buffer_comes_in_for_its_part_of_the_graph(replay):
    played = replay(in_turn("abc", 3), [*["replay"] * 4, *SUMS])
    assert played.lines == sums(12, 12, 12)
    assert played.figures["h2d_bytes"] >= 4 * 12 * MIB
    fixed = replay(in_turn("abc", 3), [*["replay"] * 4, *SUMS], "--backend=pinned")
    assert played.figures["kernel_seconds"] < fixed.figures["kernel_seconds"] / 3


def test_a_graph_that_fits_stays_whole(replay):
    played = replay(in_turn("c", 3), [*["replay"] * 4, *SUMS])
    assert played.lines == sums(0, 0, 12)
    assert played.figures["launches"] == 4 * (3 + 1), "a whole graph counts beside its kernels"
    assert played.figures["h2d_bytes"] <= 8 * MIB


def test_edits_and_disabled_nodes_hold(replay):
    nodes = ["fill 7 s", "copy s h", *in_turn("abcc")]
    steps = ["replay", "redirect a", "replay", "enable 3 0", "replay", "enable 3 1", "replay"]
    played = replay(nodes, [*steps, *SUMS, "sum s"])
    assert played.lines[1:4] == sums(7, 3, 5)
    assert played.figures["h2d_bytes"] >= 4 * 8 * MIB


def test_a_graph_behind_work_that_waits_for_the_host_is_launched_whole(replay):
    played = replay(in_turn("abc"), ["replay", "gate", "replay", "open", "replay", *SUMS])
    assert played.lines == sums(3, 3, 3)


def test_a_long_graph_is_split_too(replay):
    nodes = [*in_turn("abc"), "repeat 300", "read once s", "end"]
    played = replay(nodes, ["replay", "replay", *SUMS])
    assert played.lines == sums(2, 2, 2) and played.figures["h2d_bytes"] >= 2 * 12 * MIB
