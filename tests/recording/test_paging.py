"""Unified Memory records find their object and kernel, however they arrive."""

import pytest
from harness import MIB, umtune_json
from hypothesis import given
from hypothesis import strategies as st
from recording.script import (
    BETWEEN,
    COHERENCE,
    CPU_FAULT,
    EVICTION,
    GPU_FAULT,
    MANAGED,
    PAGE,
    PREFETCH,
    REMOTE_MAP,
    THRASHING,
    THROTTLING,
    TO_DEVICE,
    TO_HOST,
    Script,
    picked,
)


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    path = tmp_path_factory.mktemp("paging") / "a.umt"
    return lambda script, *options: umtune_json("show", script.save(path), *options)


def counts(rows, key="faults"):
    return {row["name"]: row[key] for row in rows}


def reused_address():
    """`old` holds the address until 1000, and `new` from 2000. It is now 9000."""
    script = Script(probes=0, faults=True)
    old = script.alloc("old", 0, 4 * MIB, kind=MANAGED, group="g")
    script.now = 1000
    script.event("free", old)
    script.now = 2000
    script.alloc("new", 0, 4 * MIB, kind=MANAGED)
    script.now = 9000
    return script


DELIVERIES = [
    lambda script: script.paging(GPU_FAULT, 0, 1, 500),
    lambda script: script.paging(GPU_FAULT, PAGE, 10, 1100),  # the free waits for the kernel
    lambda script: script.paging(GPU_FAULT, 0, 100, 2500),
    lambda script: script.paging(GPU_FAULT, 0, 1000, 4000),  # between kernels
    lambda script: script.span("first", 100, 1200),
    lambda script: script.span("second", 2100, 3000),
]


@given(st.permutations(DELIVERIES))
def test_late_records_in_any_order_go_to_the_holder_at_their_time(show, deliveries):
    script = reused_address()
    for deliver in deliveries:
        deliver(script)
    shown = show(script)
    assert counts(shown["objects"]) == {"old": 11, "new": 1100}
    assert counts(shown["groups"]) == {"g": 11, "other": 1100}
    assert counts(shown["kernels"]) == {"first": 11, "second": 100}
    assert shown["faults"] == shown["totals"]["faults"] == 1111


@pytest.mark.parametrize("time", [None, -(10**17), 10**17])
def test_a_broken_time_keeps_its_count_but_no_kernel(show, time):
    script = reused_address()
    script.paging(GPU_FAULT, 0, 1, time)
    script.span("k", 0, 10000)
    script.event("span", "untimed", 0, 0)
    shown = show(script)
    assert counts(shown["objects"]) == {"old": 0, "new": 1}
    assert counts(shown["kernels"]) == {"k": 0, "untimed": 0}
    assert shown["untimed_records"] == 1


def test_overlapping_kernels_yield_to_the_one_that_started_last(show):
    script = reused_address()
    script.span("long", 2000, 8000)
    script.span("short", 3000, 4000)
    for value, time in ((1, 2500), (10, 3500), (100, 5000)):
        script.paging(GPU_FAULT, 0, value, time)
    assert counts(show(script)["kernels"]) == {"long": 101, "short": 10}


def test_each_kind_of_record_has_its_count(show):
    script = reused_address()
    script.span("k", 2000, 8000)
    script.paging(CPU_FAULT, 0, 0x401000, 3000)  # the value is a program counter
    script.paging(TO_DEVICE, 0, PAGE, 3000, COHERENCE)
    script.paging(TO_DEVICE, PAGE, 3 * PAGE, 3000, PREFETCH)
    script.paging(TO_HOST, 0, 2 * PAGE, 3000, COHERENCE)
    script.paging(REMOTE_MAP, 0, 5 * PAGE, 3000)
    script.paging(BETWEEN, 0, 6 * PAGE, 3000)
    script.paging(THRASHING, 0, PAGE, 3000)
    script.paging(THROTTLING, 0, 0, 3000)
    script.paging(99, 0, 1, 3000)  # from a later CUPTI
    script.event("dropped", 3)
    script.event("dropped", 4)
    shown = show(script)
    new = shown["objects"][1]
    assert picked(new, "faults", "cpu_faults", "evictions") == (0, 1, 0)
    assert picked(new, "coherence_migrations", "thrashing", "throttles") == (1, 1, 1)
    moved = picked(new, "h2d_bytes", "d2h_bytes", "remote_bytes", "d2d_bytes")
    assert moved == (4 * PAGE, 2 * PAGE, 5 * PAGE, 6 * PAGE)
    assert picked(shown, "complete", "dropped_records", "coherence_migrations") == (True, 7, 1)
    assert shown["kernels"][0]["cpu_faults"] == 0


def test_evictions_count_chunks_and_not_records(show):
    script = reused_address()
    script.paging(TO_HOST, 0, PAGE, 3000, EVICTION)
    script.paging(TO_HOST, 4 * PAGE, PAGE, 3001, EVICTION)
    script.paging(TO_HOST, 2 * MIB, 2 * MIB, 3002, EVICTION)
    script.paging(TO_DEVICE, 0, PAGE, 4000, COHERENCE)
    script.paging(TO_HOST, 0, PAGE, 5000, EVICTION)
    assert picked(show(script), "evictions", "d2h_bytes") == (3, 2 * MIB + 3 * PAGE)


def test_a_migration_is_shared_by_the_allocations_in_it(show):
    script = Script(probes=0, faults=True)
    script.alloc("a", 0, PAGE, kind=MANAGED)
    script.alloc("b", PAGE, 3 * PAGE, kind=MANAGED)
    script.paging(TO_DEVICE, 0, 4 * PAGE, 10, COHERENCE)
    script.paging(GPU_FAULT, 100 * MIB, 1, 10)
    shown = show(script)
    assert counts(shown["objects"], "h2d_bytes") == {"a": PAGE, "b": 3 * PAGE}
    assert picked(shown, "coherence_migrations", "faults", "unowned_records") == (1, 1, 1)


def test_a_kernel_that_outlasts_its_phase_keeps_its_faults(show):
    script = Script(probes=0, faults=True)
    script.alloc("a", 0, MIB, kind=MANAGED)
    script.launch("k")
    script.now = 100
    script.event("phase_begin", "solve")
    script.launch("k")
    script.now = 200
    script.event("phase_end")
    script.now = 9000
    script.span("k", 50, 1000)
    script.span("k", 1001, 2000)
    script.paging(GPU_FAULT, 0, 1, 150)
    script.paging(GPU_FAULT, 0, 10, 1500)
    script.paging(CPU_FAULT, 0, 0, 150)
    script.paging(CPU_FAULT, 0, 0, 1500)
    assert picked(show(script, "--phase", "solve"), "faults", "cpu_faults") == (10, 1)
