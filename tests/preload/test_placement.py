"""The pinned back end, as the driver and the program see it."""

import json

import pytest
from harness import GIB, MIB, PUPPET, by_name, peaks
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

OUT_OF_MEMORY = "error 2"


def run_measured(fake, script, *options, **more):
    done = fake.umtune(
        "run", "--backend=pinned", "--json-file=run.json", *options, script=script, **more
    )
    return done, json.loads((fake.folder / "run.json").read_text())


def most_held(calls, device=0):
    held = [int(call.split()[-1]) for call in calls if call.startswith(f"device {device} holds")]
    return max(held, default=0)


def host_chunks(calls):
    words = [call.split() for call in calls if call.startswith("cuMemCreate")]
    return [(int(size), int(node)) for _, size, where, node in words if where == "host"]


def test_first_come_first_served_splits_the_allocation_that_overflows(fake):
    script = ["alloc a 6M", "alloc b 6M", "write fill b", "sum b"]
    done, figures = run_measured(fake, script, "--budget=8M")
    assert done.stdout == f"b: {6 * MIB // 4}\n"
    assert (most_held(fake.calls()), figures["host_peak_bytes"]) == (8 * MIB, 4 * MIB)


def test_a_device_rule_sets_memory_aside_for_a_later_object(fake):
    script = ["alloc cold 8M", "alloc hot 8M", "repeat 10", "read look hot", "end"]
    _, unruled = run_measured(fake, script, "--budget=8M")
    _, ruled = run_measured(fake, script, "--budget=8M", "--policy=hot=device")
    assert ruled["device_peak_bytes"] == 8 * MIB
    assert ruled["kernel_seconds"] < unruled["kernel_seconds"] / 10


@pytest.mark.parametrize("alloc, free", [("alloc", "free"), ("alloc-async", "free-async")])
def test_objects_that_never_live_together_share_the_budget(fake, alloc, free):
    script = ["stream", f"{alloc} a 8M", "write fill a", f"{free} a", f"{alloc} b 8M"]
    _, figures = run_measured(fake, script, "--budget=8M")
    assert (most_held(fake.calls()), figures["host_peak_bytes"]) == (8 * MIB, 0)


def test_small_allocations_share_a_block(fake):
    script = [f"alloc small{i} 10K" for i in range(100)] + ["write fill small7", "sum small8"]
    done, figures = run_measured(fake, script, "--budget=2M")
    assert done.stdout == "small8: 0\n"
    assert (most_held(fake.calls()), figures["host_peak_bytes"]) == (2 * MIB, 0)


STEPS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([4, 4096, MIB, 3 * MIB, 9 * MIB])))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=STEPS, blocks=st.integers(1, 8), policy=st.sampled_from(["none", "host", "device"]))
def test_the_budget_is_hard_and_the_data_are_whole(fake, steps, blocks, policy):
    script, live, expected = ["alloc first 4", "free first", "memory"], {}, []
    for number, size in steps:
        name = f"n{number}"
        if name in live:
            script += [f"sum {name}", f"free {name}"]
            expected.append(f"{name}: {live.pop(name) // 4}")
        else:
            script += [f"alloc {name} {size}", f"clear {name}", f"write fill {name}"]
            live[name] = size
    options = [f"--budget={2 * blocks}M", f"--policy=n[01]={policy}"]
    assert fake.umtune("run", *options, script=script).stdout.splitlines()[1:] == expected
    # Under a `device` rule, an earlier process runs without a budget to learn the sizes.
    assert all(last["gpu0"] <= 2 * blocks * MIB for last in peaks(fake.calls())[-1:])


def test_a_program_too_big_for_the_card_is_recorded(fake):
    script, card = ["alloc a 96M", "write fill a", "sum a"], {"FAKE_GPU_BYTES": "64M"}
    assert OUT_OF_MEMORY in fake.run(PUPPET, *script, env=card, status=3).stdout
    assert fake.record(script, env=card).stdout == f"a: {96 * MIB // 4}\n"
    assert by_name(fake.show()["objects"])["a"]["written_bytes"] == 96 * MIB


def test_ballast_fills_the_rest_of_the_card(fake):
    script = ["alloc a 128M", "read look a"]
    _, figures = run_measured(fake, script, "--budget=64M", "--ballast")
    assert figures["device_peak_bytes"] == 64 * MIB
    assert GIB - 34 * MIB <= most_held(fake.calls()) == figures["ballast_bytes"] + 64 * MIB


def test_a_programs_own_mappings_are_placed_like_other_memory(fake):
    script = ["alloc a 6M", "alloc-mapped own 6M", "write fill own", "sum own"]
    done, figures = run_measured(fake, script, "--budget=8M")
    assert done.stdout == f"own: {6 * MIB // 4}\n"
    assert (most_held(fake.calls()), figures["host_peak_bytes"]) == (8 * MIB, 4 * MIB)


@pytest.mark.parametrize("pool", ["device", "host", "exportable", "managed"])
def test_only_a_pool_of_plain_device_memory_is_served_by_umtune(fake, pool):
    script = [
        "alloc other 8M",
        f"alloc-pooled a 8M {pool}",
        "write fill a",
        "sum a",
        "free-async a",
    ]
    done, figures = run_measured(fake, script, "--budget=8M")
    assert done.stdout == f"a: {2 * MIB}\n"
    calls = fake.calls()
    is_placed = f"cuMemAllocFromPoolAsync {8 * MIB}" not in calls
    assert is_placed == (pool == "device")
    assert (figures["host_peak_bytes"] > 0) == (pool in ("device", "exportable"))
    assert most_held(calls) == 8 * MIB or pool == "managed"  # which is outside the budget


def test_each_gpu_has_the_budget(fake):
    script = ["alloc a 6M", "read look a", "device 1", "alloc b 12M", "read look b"]
    fake.umtune("run", "--budget=8M", script=script, env={"FAKE_GPUS": 2})
    calls = fake.calls()
    assert (most_held(calls, 0), most_held(calls, 1)) == (6 * MIB, 8 * MIB)


def test_host_memory_comes_from_the_node_nearest_the_gpu(fake):
    fake.umtune("run", "--policy=a=host", script=["alloc a 4M"], env={"FAKE_QUIRKS": "numa-node-1"})
    assert host_chunks(fake.calls()) == [(4 * MIB, 1)]


def test_host_memory_is_pinned_once_and_reused(fake):
    fake.umtune("run", "--policy=a=host", script=["repeat 20", "alloc a 4M", "free a", "end"])
    assert len(host_chunks(fake.calls())) == 1


def test_past_the_host_budget_an_allocation_fails_with_the_cure(fake):
    script = ["alloc a 16M", "try alloc b 16M", "free a", "alloc b 16M"]
    done = fake.umtune("run", "--budget=8M", "--host-budget=12M", script=script)
    assert done.stdout == f"alloc: {OUT_OF_MEMORY}\n"
    assert all(part in done.stderr for part in ("for b", "16.0 MiB", "12.0 MiB", "--host-budget"))


def test_by_default_the_host_budget_is_what_the_machine_has(fake):
    done = fake.umtune("run", script=["alloc a 100T"], status=3)
    assert OUT_OF_MEMORY in done.stdout and "--host-budget" in done.stderr
    assert not host_chunks(fake.calls())


@pytest.mark.parametrize(
    "options, total", [(["--budget=8M"], 8 * MIB), (["--budget=8M", "--report-memory=2G"], 2 * GIB)]
)
def test_the_program_is_told_of_the_budget_or_of_what_was_asked(fake, options, total):
    done = fake.umtune("run", *options, script=["alloc a 6M", "memory"])
    assert done.stdout == f"{total - 6 * MIB} free of {total}\n"


def test_run_times_launches_only_when_asked(fake):
    script = ["alloc a 4M", "upload a", "write fill a"]
    assert "wall" in fake.umtune("run", "--backend=pinned", "--budget=2M", script=script).stderr
    assert "cuEventCreate" not in fake.calls()
    assert run_measured(fake, script, "--budget=2M")[1]["seconds"] > 0
    assert "cuEventCreate" in fake.calls()
