"""`record --faults`: scripted CUPTI records, through the preload library, to `show`."""

import csv
import sys

import pytest
from harness import KIB, MIB, by_name, umtune

# CUPTI's numbers.
TO_DEVICE, TO_HOST, CPU_FAULT, GPU_FAULT, THRASHING, THROTTLING, REMOTE_MAP, BETWEEN = range(1, 9)
USER, COHERENCE, PREFETCH, EVICTION = range(1, 5)

EVERY_KIND = [
    "alloc a 4M csr",
    "alloc b 4M",
    "read sweep a",
    "mark start",
    f"page {GPU_FAULT} a 0 3 1",
    f"page {TO_DEVICE} a 0 4K {COHERENCE}",
    f"page {TO_DEVICE} a 4K 60K {PREFETCH}",
    f"page {TO_HOST} b 2M 2M {EVICTION}",
    f"page {THRASHING} a 0 4K 0",
    f"page {THROTTLING} a 0 0 0",
    f"page {REMOTE_MAP} b 0 8K 3",
    f"page {BETWEEN} b 0 16K {USER}",
    f"page {CPU_FAULT} b 0 4198400 2",
    "mark end",
    "ran sweep start end",
]


def record(fake, script, *options, **more):
    return fake.record(script, "--faults", "--backend", "managed", *options, **more)


def counts(row):
    keys = "faults cpu_faults evictions h2d_bytes d2h_bytes d2d_bytes remote_bytes thrashing"
    return {
        key: row[key] for key in [*keys.split(), "throttles", "coherence_migrations"] if row[key]
    }


@pytest.mark.parametrize("env", [{}, {"FAKE_CUPTI_OLD_RECORDS": 1}])
def test_every_kind_goes_to_its_object_group_and_kernel(fake, env):
    record(fake, EVERY_KIND, env=env)
    a = {"faults": 3, "h2d_bytes": 64 * KIB, "coherence_migrations": 1}
    a |= {"thrashing": 1, "throttles": 1}
    b = {"evictions": 1, "d2h_bytes": 2 * MIB, "remote_bytes": 8 * KIB, "d2d_bytes": 16 * KIB}
    shown = fake.show()
    assert [counts(by_name(shown["objects"])[name]) for name in "ab"] == [a, b | {"cpu_faults": 1}]
    assert counts(by_name(shown["groups"])["csr"]) == a
    assert counts(by_name(shown["kernels"])["sweep"]) == a | b
    assert (shown["coherence_migrations"], shown["dropped_records"]) == (1, 0)
    assert shown["kernel_records"] == 1


def test_late_records_go_to_who_held_the_address_then(fake):
    script = ["alloc old 4M", "address old", "read first old", "mark t0", "mark t1", "mark t2"]
    script += ["free old", "alloc new 4M", "address new", "read second new", "mark t3", "mark t4"]
    script += ["mark t5", f"page {GPU_FAULT} new 0 5 1 t4", "ran second t3 t5"]
    script += [f"page {GPU_FAULT} old 0 2 1 t1", "ran first t0 t2"]
    assert len(set(record(fake, script).stdout.split())) == 1, "the address is reused"
    shown = fake.show()
    faults = {row["name"]: row["faults"] for row in shown["objects"] + shown["kernels"]}
    assert faults == {"old": 2, "new": 5, "first": 2, "second": 5}


def test_broken_times_and_unknown_addresses_are_counted_and_named(fake):
    script = ["alloc a 4M", "read sweep a", "mark t0", f"page {GPU_FAULT} a 0 2 1 never"]
    script += [f"page {GPU_FAULT} nowhere 4K 7 1", "mark t1", "ran sweep never t1"]
    record(fake, script)
    shown = fake.show()
    assert (shown["faults"], shown["objects"][0]["faults"]) == (9, 2)
    assert shown["kernels"][0]["faults"] == 0
    text = umtune("show", fake.recording)
    assert "broken time" in text.stdout + text.stderr
    assert "no known allocation" in text.stdout + text.stderr


def test_drops_are_summed_and_shown(fake):
    faults = ["repeat 12", f"page {GPU_FAULT} a 0 1 1", "end"]
    record(fake, ["alloc a 4M", "lose 5", *faults, "lose 7", "lose"])
    shown = fake.show()
    assert (shown["faults"], shown["dropped_records"]) == (12, 5 + 7 + 1)
    text = umtune("show", fake.recording)
    assert "dropped 13 records" in text.stdout + text.stderr


@pytest.mark.parametrize(("options", "accesses"), [([], 0), (["--probes"], MIB)])
def test_probes_are_off_unless_asked_for(fake, options, accesses):
    record(fake, ["alloc a 4M", "read sweep a"], *options, env={"FAKE_QUIRKS": "pager"})
    assert [(k["name"], k["accesses"], k["faults"]) for k in fake.show()["kernels"]] == [
        ("sweep", accesses, 12)
    ]


def test_the_report_names_the_site_and_kernel_that_thrash(fake):
    script = ["alloc-async _calm 2M", "read once _calm", "alloc _big 12M", "repeat 3"]
    script += ["read cycle _big", "end"]
    record(fake, script, "--budget", "8M", env={"FAKE_QUIRKS": "pager"})
    shown = fake.show()
    worst = max(shown["objects"], key=lambda row: row["faults"])
    assert worst["name"] == "allocate@1" and "memory.c:" in worst["site"]
    assert worst["h2d_bytes"] == by_name(shown["kernels"])["cycle"]["h2d_bytes"] == 36 * MIB
    rows = csv.DictReader(umtune("export", fake.recording, "--table", "faults").stdout.splitlines())
    assert {row["kernel"] for row in rows if row["object"] == worst["name"]} == {"cycle"}
    page = fake.folder / "report.html"
    umtune("report", fake.recording, "-o", page, env={"UMTUNE_PYTHON": sys.executable})
    assert all(text in page.read_text() for text in ("<b>allocate@1</b>", worst["site"], "cycle"))


def test_a_timeout_inside_a_kernel_keeps_its_faults(fake):
    script = ["alloc a 4M", "read endless a", f"page {GPU_FAULT} a 0 9 1", "sleep 60000"]
    record(fake, script, "--timeout", "2s", env={"FAKE_QUIRKS": "stuck"}, status=124)
    shown = fake.show()
    assert (shown["complete"], shown["launches"], shown["objects"][0]["faults"]) == (False, 0, 9)


@pytest.mark.parametrize("ending", [["reset", "signal 9"], ["read last a", "sleep 60000"]])
def test_a_reset_or_a_limit_fetches_even_an_unfinished_buffer(fake, ending):
    script = ["alloc a 4M", f"page {GPU_FAULT} a 0 9 1", "lose", ending[0], "sleep 1000", ending[1]]
    record(fake, script, "--launches", 1, status=None)
    assert fake.show()["faults"] == 9


CURES = {
    15: "UMTUNE_CUPTI",
    28: "umtune predict",
    29: "umtune predict",
    30: "CUDA_VISIBLE_DEVICES",
    31: "without the MPS daemon",
    33: "pass the whole card through",
    35: "NVreg_RestrictProfilingToAdminUsers=0",
    39: "without Nsight",
    40: "administrator",
    41: "devtools mode",
    42: "umtune predict",
    43: "whole card",
    44: "turn SLI off",
    45: "native Linux",
    999: "umtune doctor",
}


@pytest.mark.parametrize("code", CURES)
def test_each_cupti_error_gives_its_cure_and_the_program_runs(fake, code):
    call = {39: "cuptiSubscribe", 35: "cuptiActivityEnable"}.get(
        code, "cuptiActivityConfigureUnifiedMemoryCounter"
    )
    script = ["alloc a 1M", "write fill a", "sum a"]
    done = record(fake, script, env={"FAKE_CUPTI_FAIL": f"{call} {code}"})
    assert done.stdout == f"a: {MIB // 4}\n"
    assert done.stderr.count("no faults are recorded") == 1 and CURES[code] in done.stderr
    text = umtune("show", fake.recording)
    assert CURES[code] in text.stdout + text.stderr
    assert "faults" not in fake.show(), "none were counted, which is not the same as 0"


def test_a_cupti_that_is_not_ready_is_tried_again(fake):
    env = {"FAKE_CUPTI_FAIL": "cuptiActivityConfigureUnifiedMemoryCounter 15 1"}
    assert "no faults" not in record(fake, EVERY_KIND, env=env).stderr
    assert fake.show()["faults"] == 3


@pytest.mark.parametrize("library", ["missing.so", "libm.so.6"])
def test_a_wrong_cupti_gives_its_cure_and_the_program_runs(fake, library):
    done = record(fake, ["alloc a 1M", "say ran"], env={"UMTUNE_CUPTI": library})
    assert done.stdout == "ran\n" and "UMTUNE_CUPTI" in done.stderr


def test_a_forked_child_leaves_the_parents_records_alone(fake):
    record(fake, ["alloc a 4M", f"page {GPU_FAULT} a 0 9 1", "fork", "say child", "end"])
    assert fake.show()["faults"] == 9
