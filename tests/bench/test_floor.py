import functools
import itertools
import json

import pytest
from harness import BIN, KIB, MIB, run, umtune
from hypothesis import given
from hypothesis import strategies as st

PAGE = 64 * KIB


def link_bytes(folder, rows, budget, timed=("", 0, "")):
    log = "op,object,offset,bytes\n" + "\n".join(["alloc,a,0,8MiB", *rows]) + "\n"
    umtune("import", "-", "-o", folder / "log.umt", input=log)
    done = run(BIN / "umtune-floor", folder / "log.umt", budget, *timed)
    return json.loads(done.stdout)["link_bytes"]


SWEEP = ["launch,sweep,,", "read,a,0,8MiB"]


@pytest.mark.parametrize(("budget", "each_sweep"), [(8 * MIB, 0), (3 * MIB, 5 * MIB)])
def test_a_loop_reads_what_does_not_fit_each_time(tmp_path, budget, each_sweep):
    assert link_bytes(tmp_path, SWEEP * 4, budget) == 4 * each_sweep


def test_what_is_overwritten_need_not_come_in(tmp_path):
    assert link_bytes(tmp_path, ["launch,fill,,", "write,a,0,8MiB"] * 3, MIB) == 0


def test_the_pages_that_are_read_least_stay_on_the_host(tmp_path):
    sparse = [f"read,a,{MIB + page * PAGE},128" for page in range(16)]
    assert link_bytes(tmp_path, ["launch,k,,", "read,a,0,1MiB", *sparse], MIB) == 16 * 128


def test_only_the_timed_launches_count(tmp_path):
    other = ["launch,other,,", "read,a,0,8MiB"]
    rows = other + SWEEP * 3 + other
    assert link_bytes(tmp_path, rows, 7 * MIB, ("sweep", 1, "sweep")) == 2 * MIB
    done = run(BIN / "umtune-floor", tmp_path / "log.umt", MIB, "absent", 0, "", status=1)
    assert "no such launches" in done.stderr


@given(st.lists(st.frozensets(st.integers(0, 4), min_size=1), min_size=1, max_size=7))
def test_whole_pages_give_the_best_of_all_schedules(tmp_path_factory, launches):
    def choices(pages):
        return map(frozenset, itertools.combinations(pages, 2))

    @functools.cache
    def misses(index, resident):
        if index == len(launches):
            return 0
        after = min(misses(index + 1, kept) for kept in choices(resident | launches[index]))
        return len(launches[index] - resident) + after

    rows = []
    for pages in launches:
        rows += ["launch,k,,", *(f"read,a,{page * PAGE},{PAGE}" for page in sorted(pages))]
    best = min(misses(0, resident) for resident in choices(range(5)))
    assert link_bytes(tmp_path_factory.mktemp("log"), rows, 2 * PAGE) == best * PAGE
