"""A Unified Memory program in no-managed mode: its hints, and the CPU's touches."""

import pytest
from harness import KIB, MIB, by_name, umtune_json

NO_MANAGED = {"UMTUNE_NO_MANAGED": "1"}
READ_MOSTLY, NOT_READ_MOSTLY, PREFERRED, NOT_PREFERRED, ACCESSED_BY, NOT_ACCESSED_BY = range(1, 7)
CPU, NOWHERE = -1, -2


def record(fake, script, **options):
    done = fake.record(script, env=NO_MANAGED, **options)
    assert not [call for call in fake.calls() if "MANAGED" in call]
    return done


def touches(fake, *options):
    rows = fake.show(*options)["objects"]
    return {row["name"]: (row["cpu_read_bytes"], row["cpu_written_bytes"]) for row in rows}


def predict(fake, *options):
    return umtune_json("predict", fake.recording, "--budget", "64M", *options)


def test_writes_by_the_program_and_by_system_calls_are_recorded_once(fake):
    script = ["alloc-managed a 4M", "alloc-managed b 100", "alloc-managed idle 1M", "cpu-write a"]
    script += ["write fill a", "write fill idle", "syscall-write a 1M 64K", "cpu-write b"]
    script += ["repeat 3", "read use a", "end", "free b", "cpu-write a 2M 64K"]
    record(fake, script)
    assert touches(fake) == {"a": (0, 4 * MIB + 128 * KIB), "b": (0, 100), "idle": (0, 0)}


def test_reads_are_told_from_writes_where_the_kernel_can(fake):
    script = ["alloc-managed a 4M", "write fill a", "cpu-read a 0 2M", "cpu-write a 1M 64K"]
    cannot_tell = "count as writes" in record(fake, script).stderr
    assert touches(fake)["a"] == ((0, 2 * MIB) if cannot_tell else (2 * MIB - 64 * KIB, 64 * KIB))


def test_the_data_survive_being_watched(fake):
    script = [
        "alloc-managed a 1M",
        "repeat 3",
        "write fill a",
        "cpu-write a 0 512K",
        "end",
        "sum a",
    ]
    assert record(fake, script).stdout == f"a: {3 * MIB // 8}\n"


def test_the_drivers_copies_are_no_touches(fake):
    record(fake, ["alloc-managed a 1M", "upload a", "clear a", "sum a"])
    assert touches(fake) == {"a": (0, 0)}


def test_a_touch_belongs_to_its_phase(fake):
    script = ["alloc-managed a 4M", "cpu-write a", "phase solve", "cpu-write a 0 64K", "phase"]
    record(fake, [*script, "cpu-write a", "read use a"])
    assert touches(fake, "--phase", "solve") == {"a": (0, 64 * KIB)}


def test_threads_touch_and_launch_at_once(fake):
    script = ["threads 4", "repeat 20", "alloc-managed a 64K", "cpu-write a 0 1", "read use a"]
    record(fake, [*script, "free a", "end", "end"])
    # No touch is lost, but a write that meets another thread's launch may count as a read.
    assert 80 * 4 * KIB <= sum(touches(fake)["a"]) <= 80 * 64 * KIB


def test_ping_pong_is_reported_with_its_cure(fake):
    script = ["alloc-managed flag 4M", "alloc-managed calm 4M", "cpu-write calm", "repeat 6"]
    record(fake, [*script, "write step flag", "read step calm", "cpu-write flag 0 64K", "end"])
    findings = [row for row in predict(fake)["findings"] if row["kind"] == "ping-pong"]
    assert [row["object"] for row in findings] == ["flag"] and "`host`" in findings[0]["cure"]
    cured = predict(fake, "--policy", "flag=host")
    assert by_name(cured["objects"])["flag"]["h2d_bytes"] == 0


def test_own_advice_is_modelled_unless_a_plan_names_the_object(fake):
    script = ["alloc-managed a 4M", "alloc-managed b 4M"]
    for name in "ab":
        script += [f"cpu-write {name}", f"advise {name} {ACCESSED_BY}", f"read use {name}"]
    record(fake, script)
    for options, moved in ([], [0, 0]), (["--policy", "a=none"], [4 * MIB, 0]):
        objects = by_name(predict(fake, *options)["objects"])
        assert [objects[name]["h2d_bytes"] for name in "ab"] == moved


@pytest.mark.parametrize(
    ("batch", "moved", "hints"), [("Prefetch", 4 * MIB, 2), ("DiscardAndPrefetch", 0, 4)]
)
def test_batches_are_recorded_entry_by_entry(fake, batch, moved, hints):
    script = ["alloc-managed a 4M", "alloc-managed b 4M", "cpu-write a", "cpu-write b", "stream"]
    record(fake, [*script, f"batch {batch} a b", "attach a", "read use a"])
    totals = predict(fake)["totals"]
    assert (totals["faults"], totals["h2d_bytes"], fake.show()["hints"]) == (0, moved, hints)


def test_without_the_lock_batches_reach_the_driver_as_they_are(fake):
    script = ["alloc-managed a 1M", "alloc-managed b 2M", "stream", "batch Discard a b", "attach a"]
    done = fake.record(script)
    calls = [call.removesuffix(" MANAGED") for call in fake.calls() if "#" in call]
    assert calls == [f"discard #1+0 {MIB}", f"discard #2+0 {2 * MIB}", "attach #1+0 0"]
    assert fake.show()["hints"] == 2 and "record with UMTUNE_NO_MANAGED=1" in done.stderr


def test_a_program_reads_its_advice_back(fake):
    script = ["alloc-managed a 4M", "advice-of a", f"advise a {READ_MOSTLY}", "prefetch a host"]
    script += [f"advise-v1 {PREFERRED} 0 a 0 2M", f"advise-v1 {PREFERRED} 0 a 2M"]
    script += [f"advise a {ACCESSED_BY}", f"advise a {ACCESSED_BY} host", "advice-of a"]
    script += [f"advise-v1 {NOT_READ_MOSTLY} 0 a 1M 1", f"advise-v1 {PREFERRED} {CPU} a 1M 1"]
    script += [f"advise-v1 {NOT_ACCESSED_BY} {CPU} a 1M 1", "prefetch-v1 0 a 1M 1", "advice-of a"]
    script += ["advice-of a 1M 4K", "advice-of a 2M"]
    answers = [
        (0, NOWHERE, NOWHERE, NOWHERE, NOWHERE),
        (1, 0, CPU, CPU, 0),
        (0, NOWHERE, NOWHERE, 0, NOWHERE),
        (0, CPU, 0, 0, NOWHERE),
        (1, 0, CPU, CPU, 0),
    ]
    line = "read-mostly {}, preferred {}, prefetched {}, accessed by {} {} -2"
    assert record(fake, script).stdout.splitlines() == [line.format(*row) for row in answers]


@pytest.mark.parametrize(
    "step",
    [
        "advise plain 1",
        "advise a 7",
        "advise-v1 1 0 a 0 0",
        "advise-v1 1 0 a 512K 1M",
        "prefetch-v1 5 a",
        "batch Prefetch a",
    ],
)
def test_a_wrong_hint_fails_as_it_would_without_the_lock(fake, step):
    script = ["alloc-managed a 1M", "alloc plain 1M", "stream", step]
    expected = fake.record(script, status=3).stdout
    fake.calls()
    assert record(fake, script, status=3).stdout == expected


def test_more_than_the_host_can_hold_fails_with_the_cure(fake):
    done = record(fake, ["alloc-managed a 1T"], status=3)
    assert "error 2" in done.stdout and "--host-budget" in done.stderr
