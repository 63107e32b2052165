"""A thread that blocks in the driver keeps no other out, and the recording loses nothing by it."""

import pytest
from harness import KIB, MIB, by_name

WORDS = MIB // 4
GRAPH = ["capture", "write k a", "instantiate"]


def beside(*steps):
    """Another thread takes these steps while this one is blocked, and only then opens the gate."""
    return ["meanwhile", "sleep 30", *steps, "open", "end"]


def record(fake, quirk, script, *options):
    done = fake.record(script, *options, env={"FAKE_QUIRKS": quirk, "FAKE_GPUS": 2}, timeout=20)
    assert not [call for call in fake.calls() if call.startswith(("illegal", "rejected"))]
    shown = fake.show()
    assert (shown["complete"], shown["traced_share"]) == (True, 1)
    written = {
        row["name"]: row["written_bytes"] for row in shown["objects"] if row["written_bytes"]
    }
    return done.stdout.splitlines(), written


@pytest.mark.parametrize(
    "before, launch",
    [
        ([], "write k a"),
        (["write k a"], "write k a"),
        (GRAPH, "replay"),
        ([*GRAPH, "replay"], "replay"),
    ],
    ids=["probed", "repeat", "graph", "repeated graph"],
)
def test_a_launch_on_a_full_queue(fake, before, launch):
    other = beside("in t", "alloc b 2M", "write k b", "sync")
    script = ["alloc a 1M", "in s", *before, "gate", *other, launch, "join", "sum a"]
    launches = 1 + (launch in before)
    lines, written = record(fake, "short-queues", script)
    assert (lines, written) == ([f"a: {launches * WORDS}"], {"a": launches * MIB, "b": 2 * MIB})


def test_a_copy_on_a_full_queue(fake):
    other = beside("in t", "alloc b 2M", "write k b", "sync")
    script = ["alloc a 1M", "in s", "gate", *other, "fill 1 a", "join", "sum a"]
    assert record(fake, "short-queues", script) == ([f"a: {WORDS}"], {"b": 2 * MIB})


def test_the_legacy_streams_of_two_gpus_are_two_streams(fake):
    other = beside("device 1", "alloc b 2M", "write k b", "sync")
    script = ["alloc a 1M", "gate", *other, "write k a", "join"]
    assert record(fake, "short-queues", script)[1] == {"a": MIB, "b": 2 * MIB}


@pytest.mark.parametrize("options", [[], ["--budget=4M", "--backend=moving"]], ids=str)
def test_threads_that_share_a_stream_keep_their_counts_apart(fake, options):
    loops = {name: ["in s", "repeat 20", f"write {name} {name}", "end"] for name in "abc"}
    script = [*(f"alloc {name} 2M" for name in "abc"), "in s"]
    script += ["meanwhile", *loops["a"], "end", "meanwhile", *loops["b"], "end", *loops["c"]]
    record(fake, "short-queues", [*script, "join", "sync"], "--every-launch", *options)
    kernels = by_name(fake.show()["kernels"])
    assert [kernels[name]["written_bytes"] for name in "abc"] == [40 * MIB] * 3
    assert [kernels[name]["working_set_bytes"] for name in "abc"] == [2 * MIB] * 3


def test_a_module_is_unloaded_while_a_launch_is_blocked(fake):
    other = beside("in t", "write gone a 0 64K", "sync", "unload gone")
    script = ["alloc a 1M", "in s", "gate", *other, "write k a", "join", "write k a"]
    assert record(fake, "short-queues", script)[1] == {"a": 2 * MIB + 64 * KIB}


def test_a_context_that_ends_waits_for_a_launch_that_is_blocked(fake):
    ender = ["meanwhile", "sleep 15", "context-destroy c", "end"]
    script = ["context c", "alloc a 1M", "gate", *ender, *beside(), "try write k a", "join"]
    done = fake.record(script, env={"FAKE_QUIRKS": "short-queues"}, timeout=20)
    came_too_late = "error" in done.stdout
    assert came_too_late or by_name(fake.show()["objects"])["a"]["written_bytes"] == MIB


LOADS = {
    "module": ([], ["write k a"]),
    "kernel": (["load k"], ["write k a"]),
    "graph": (["read k a"], [*GRAPH, "replay"]),
}


@pytest.mark.parametrize("before, steps", LOADS.values(), ids=LOADS)
def test_loading_that_waits_for_the_gpu(fake, before, steps):
    other = beside("device 1", "alloc b 2M", "write k b", "sync")
    script = ["alloc a 1M", "in s", *before, "gate", *other, *steps, "join", "sync"]
    assert record(fake, "loading-waits", script)[1] == {"a": MIB, "b": 2 * MIB}


def test_the_first_use_of_a_context_beside_running_kernels(fake):
    """Of two threads in it, the second allocates at once, and launches once it can be traced."""
    second = ["meanwhile", "sleep 30", "context g", "alloc c 1M", "touch c", "write k c", "end"]
    third = beside("await c", "device 1", "alloc b 2M", "write k b", "sync")
    script = ["context g green", "device 0", "alloc a 1M", "in s", "gate", *second, *third]
    script += ["context g", "write k a", "join", "sync context"]
    assert record(fake, "loading-waits", script)[1] == {"a": MIB, "b": 2 * MIB, "c": MIB}


@pytest.mark.parametrize("command", ["run", "record"])
def test_a_prefetch_on_a_full_queue(fake, command):
    script = ["alloc a 1M", "gate", *beside("in t", "alloc b 2M", "write k b"), "write k a", "join"]
    options = ["--backend=managed", "--policy=a=prefetch"]
    fake.umtune(command, *options, script=script, env={"FAKE_QUIRKS": "short-queues"}, timeout=20)
    assert sum(call.startswith("prefetch") for call in fake.calls()) == 1
