"""All that takes device memory counts, shortages pass, and each query tells the same story."""

import pytest
from harness import GIB, IS_SANITIZED, MIB

NVML = """
#include <stdio.h>
struct memory { unsigned long long total, free, used; };
struct memory_v2 { unsigned version; unsigned long long total, reserved, free, used; };
static int card;
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **found) { *found = &card; return 0; }
int nvmlDeviceGetMemoryInfo(void *card, struct memory *m) { *m = (struct memory){9, 9}; return 0; }
int nvmlDeviceGetMemoryInfo_v2(void *card, struct memory_v2 *m) { m->total = 9; return 0; }
int ask(void)
{
    struct memory old;
    struct memory_v2 new = {2};
    int result = nvmlDeviceGetMemoryInfo(&card, &old) | nvmlDeviceGetMemoryInfo_v2(&card, &new);
    printf("%llu free of %llu\\n%llu free of %llu\\n", old.free, old.total, new.free, new.total);
    return result;
}
"""
LAUNCHERS = {
    "torchrun": {"RANK": 1, "WORLD_SIZE": 4, "LOCAL_WORLD_SIZE": 2},
    "Open MPI": {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_LOCAL_SIZE": 2},
}
IMMOVABLE = ["array t 6M", "array t 6M 3d", "array t 4608K mipmapped", "alloc-in-graph t 6M"]


@pytest.mark.parametrize(
    "options, held, total",
    [([], 0, 8), ([], 6, 8), ([], 12, 12), (["--report-memory=2G"], 12, 2048)],
)
def test_every_query_gives_the_same_size(fake, either, options, held, total):
    script = [f"library {fake.library('libnvidia-ml.so.1', NVML)}"]
    script += [f"alloc a {held}M"] * bool(held) + ["card-size", "call ask", "memory"]
    told = f"{(total - held) * MIB} free of {total * MIB}"
    assert either(script, *options).lines == [str(total * MIB), told, told, told]


@pytest.mark.parametrize(
    "script, status", [(["memory"], 0), (["memory", "exit 3"], 3), (["alloc a 2M", "exit 3"], 3)]
)
def test_a_program_that_may_have_quit_over_the_cards_size_gets_the_cure(fake, script, status):
    def told(*options):
        return fake.umtune("run", *options, script=script, status=status).stderr

    assert "give --report-memory" in told("--budget=8M")
    assert "--report-memory" not in told() + told("--budget=8M", "--report-memory=1G")


@pytest.mark.parametrize("program, status", [("true", 0), ("false", 1)])
def test_so_does_one_that_quit_before_it_made_a_context(fake, program, status):
    limited = fake.umtune("run", "--budget=8M", "--", program, status=status)
    assert "give --report-memory" in limited.stderr
    assert "--report-memory" not in fake.umtune("run", "--", program, status=status).stderr


def test_a_program_that_did_its_work_hears_nothing_of_the_cards_size(play):
    assert "--report-memory" not in play(["alloc a 12M", "fill 1 a", "memory"]).stderr


def test_without_a_budget_the_card_has_its_own_size(either):
    lines = either(["alloc a 6M", "card-size", "memory"], budget=0).lines
    assert lines == [str(GIB), f"{GIB - 6 * MIB} free of {GIB}"]


@pytest.mark.parametrize("step", IMMOVABLE)
def test_other_data_make_way_for_memory_that_cannot_move(either, step):
    played = either(["alloc a 8M", "fill 7 a", step, "where a", "sum a"])
    assert (played.host_mib(), played.lines[-1]) == ([6], f"a: {14 * MIB}")


@pytest.mark.parametrize("step", IMMOVABLE)
def test_memory_that_cannot_move_is_refused_past_the_budget(either, step):
    played = either(["array first 4M", f"try {step}", "array-destroy first", step])
    assert played.lines == [f"{step.split()[0]}: error 2"] and "raise --budget" in played.stderr


def test_an_array_that_the_driver_refuses_takes_no_room(either):
    played = either(["try array t 2M invalid", "alloc a 8M", "where a"], measures=True)
    assert (played.lines[0], played.host_mib()) == ("array: error 1", [0])


def test_room_that_was_made_is_not_taken_by_another_thread(either):
    other = ["meanwhile", "repeat 150", "alloc-async a 8M", "free a", "end", "end"]
    script = [*other, "repeat 150", "array t 4M", "array-destroy t", "end", "join", "say done"]
    assert either(script).lines == ["done"]


def test_a_shortage_of_device_memory_is_told_of_and_passes(either):
    script = ["neighbour 1020M", "alloc a 8M", "fill 1 a", "where a", "sum a", "neighbour 0"]
    played = either([*script, "alloc b 4M", "where b"])
    assert (played.host_mib(), played.lines[1]) == ([4, 0], f"a: {2 * MIB}")
    assert "less memory free than the budget" in played.stderr


@pytest.mark.parametrize("cuda, works", [(13000, True), (12080, False)])
def test_where_numa_calls_are_forbidden_plain_host_memory_serves(either, cuda, works):
    env = {"FAKE_QUIRKS": "no-host-numa", "FAKE_CUDA": cuda}
    played = either(["try alloc a 12M", "alloc b 4K", "fill 1 b", "word b"], env=env)
    assert played.lines == ["alloc: error 2"] * (not works) + ["0x1"]
    assert played.peak["host"] >= 4 * MIB if works else "umtune doctor" in played.stderr


def test_when_the_nearest_node_is_full_another_serves(either):
    script = ["alloc a 12M", "alloc b 8M", "fill 1 b", "word b 7M"]
    assert either(script, env={"FAKE_NODE_BYTES": "4M", "FAKE_CUDA": 13000}).lines == ["0x1"]


def test_what_the_managed_back_end_would_page_out_keeps_to_the_host_budget(fake):
    script = ["alloc a 12M", "try alloc b 8M", "alloc c 4M"]
    options = ["--backend=managed", "--budget=8M", "--host-budget=8M"]
    done = fake.umtune("run", *options, script=script)
    assert done.stdout == "alloc: error 2\n" and "--host-budget" in done.stderr


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's malloc ends the process")
@pytest.mark.parametrize("step", ["alloc b 4M", "alloc-async b 4M", "create b 4M"])
def test_when_malloc_fails_an_allocation_fails_and_the_program_goes_on(either, step):
    script = ["alloc a 4M", "alloc-async c 4K", "sync", "say full"]
    script += ["sleep 30", "fill-heap", f"try {step}"]  # once the recording's thread is idle
    played = either([*script, "empty-heap", step, "fill 1 a", "word a"])
    assert played.lines == ["full", f"{step.split()[0]}: error 2", "0x1"]


def test_a_failure_to_pin_gives_back_what_the_allocation_had_taken(either):
    script = ["try alloc a 32M", "alloc b 12M", "where b"]
    played = either(script, env={"FAKE_HOST_BYTES": "8M"})
    assert (played.lines[0], played.host_mib()) == ("alloc: error 2", [4])


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_share_both_budgets(either, launcher):
    script = ["card-size", "try alloc a 14M", "alloc b 12M"]
    played = either(script, "--host-budget=16M", env=LAUNCHERS[launcher])
    assert played.lines == [str(4 * MIB), "alloc: error 2"]
    assert played.peak["gpu0"] == 4 * MIB and 8 * MIB <= played.peak["host"] < 10 * MIB


def test_ranks_share_the_default_host_budget(either):
    many = {"RANK": 0, "LOCAL_WORLD_SIZE": 1 << 24}
    played = either(["try alloc a 16M"], "--ranks-per-gpu=1", env=many)
    assert played.lines == ["alloc: error 2"] and "--host-budget" in played.stderr


def test_a_rank_variable_alone_makes_no_rank(either):
    assert either(["card-size"], env={"RANK": 3, "WORLD_SIZE": 4}).lines == [str(8 * MIB)]


def test_a_torchrun_rank_has_a_recording_of_its_own(fake):
    fake.umtune("record", "-o", "r%r.umt", script=["alloc a 1M"], env=LAUNCHERS["torchrun"])
    assert [path.name for path in fake.folder.glob("*.umt")] == ["r1.umt"]
