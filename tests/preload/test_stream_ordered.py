"""Stream-ordered memory keeps CUDA's promises under a budget.

A call that waited for a stream behind a `gate` would never return.
"""

import pytest
from harness import MIB

GATES = ["gate", "gate function", "gate kernel"]


@pytest.mark.parametrize("size", ["4K", "12M"])
@pytest.mark.parametrize(
    "ending", [["reset"], ["release-context", "device 0"], ["context-destroy c", "device 0"]]
)
def test_it_outlives_its_context(either, ending, size):
    own = ["context c"] if "context-destroy c" in ending else []
    script = [*own, f"alloc-async a {size}", "fill 7 a", "sync", *ending]
    script += [f"alloc-async b {size}", "fill 8 b", "word a", "free-async a", "sync"]
    assert either(script).lines == ["0x7"]


def test_as_managed_memory_it_cannot_outlive_its_context_and_that_is_told(play):
    played = play(["alloc-async a 4M", "alloc b 4M", "reset"], "--backend=managed", budget=0)
    assert played.stderr.count("ends with its context") == 1 and "a is stream" in played.stderr


@pytest.mark.parametrize("gate", GATES)
def test_neither_allocating_nor_freeing_waits(either, gate):
    script = ["in s", "alloc-async a 6M", gate, "write k a", "free-async a", "alloc-async b 3M"]
    script += ["in t", "alloc-async c 6M", "alloc d 6M", "free-async d", "query", "in s", "query"]
    assert either([*script, "open", "sync"]).lines[1:] == ["busy"]


@pytest.mark.parametrize("gate", GATES)
def test_a_plain_free_of_it_does_not_wait(either, gate):
    script = ["alloc-async a 12M", "sync", "in s", gate, "free a", "query", "open", "sync"]
    assert either(script).lines == ["busy"]


def test_what_another_stream_still_uses_is_not_handed_out(either):
    script = ["in s", "alloc-async a 4M", "gate", "fill 1 a", "free-async a"]
    script += ["in t", "alloc-async b 4M", "fill 2 b", "sync", "open", "sync context", "word b"]
    assert either(script).lines == ["0x2"]


def test_a_loop_of_it_takes_memory_once(either):
    played = either(["in s", "repeat 50", "alloc-async a 4M", "read k a", "free-async a", "end"])
    assert sum(int(call.split()[1]) for call in played.calls if "cuMemCreate" in call) == 4 * MIB


def test_what_was_freed_gives_way_in_the_host_budget(either):
    script = ["alloc-async a 8M", "free-async a", "alloc b 6M", "fill 1 b", "word b"]
    assert either(script, "--policy=*=host", "--host-budget=8M").lines == ["0x1"]


def test_what_was_freed_is_free_again_without_a_budget(either):
    script = ["memory", "alloc-async a 64M", "free-async a", "sync", "memory"]
    before, after = either(script, budget=0).lines
    assert before == after


def test_a_pool_keeps_its_accounts_and_its_limit(either):
    script = ["pool p 16M", "pool-alloc p a 12M", "pool-holds p a", "pool-holds default a"]
    script += ["try pool-alloc p b 6M", "pool-use p", "free-async a", "pool-alloc p b 6M"]
    assert either(
        [*script, "pool-use p", "pool-destroy p", "fill 3 b", "word b", "free b"]
    ).lines == [
        *("yes", "no", "pool-alloc: error 2"),
        f"used {12 * MIB}, at most {12 * MIB}, reserved {12 * MIB}",
        f"used {6 * MIB}, at most {12 * MIB}, reserved {6 * MIB}",
        "0x3",
    ]


def test_an_allocation_that_fails_is_in_no_account(either):
    script = ["try alloc-async a 64M", "pool-use default"]
    assert either(script, "--host-budget=8M").lines[1] == "used 0, at most 0, reserved 0"


def test_the_current_pool_serves_and_exports_while_other_data_make_way(either):
    script = ["alloc other 8M", "fill 5 other", "pool p 0 exportable", "pool-choose p"]
    script += ["alloc-async a 4M", "pool-holds p a", "pool-export a", "word other 7M"]
    played = either([*script, "try alloc-async b 6M"])
    assert played.lines == ["yes", "0x5", "alloc-async: error 2"]
    assert "raise --budget" in played.stderr


def test_it_lies_on_the_gpu_of_its_stream(either):
    script = ["device 1", "in s", "device 0", "in s", "alloc-async a 4M", "attribute device a"]
    played = either(script, env={"FAKE_GPUS": 2})
    assert (played.lines, played.peak["gpu0"], played.peak["gpu1"]) == (["device 1"], 0, 4 * MIB)


def test_a_free_on_a_full_queue_keeps_no_other_thread_out(either):
    other = ["meanwhile", "sleep 30", "alloc b 1M", "open", "end"]
    script = ["in s", "alloc-async a 12M", "gate", *other, "free-async a", "join", "say done"]
    assert either(script, env={"FAKE_QUIRKS": "short-queues"}).lines == ["done"]
