"""Real jobs: plans that outlast an input or a build, and ranks that share a GPU."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from cli.job import JOB, about, figures, job_seconds
from harness import BIN, BUILD, MIB, PUPPET, by_name, run, umtune, umtune_json

SOURCE = """
#include <stddef.h>
int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(void **, size_t);
int cuModuleLoadData(void **, const char *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);
static int launch_on(void *memory, size_t bytes)
{
    void *module, *kernel, *parameters[] = {&memory, &bytes, &(size_t){0}};
    return cuModuleLoadData(&module, ".version 8.0 .target sm_75 .address_size 64 .visible "
                            ".entry k(.param .u64 a, .param .u64 b, .param .u64 c) { ret; }") ||
           cuModuleGetFunction(&kernel, module, "k") ||
           cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
}
static void *take(size_t mebibytes)
{
    void *memory;
    return cuMemAlloc_v2(&memory, mebibytes << 20) ? NULL : memory;
}
int main(void)
{
    void *context;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    /* here */
    void *small = take(8);
    void *large = take(24);
    return !small || !large || launch_on(small, 8 << 20);
}
"""

EXCHANGE = ["alloc cold 32M", "alloc hot 32M", "alloc halo 4M", "export halo", "read scan cold"]
EXCHANGE += ["repeat 10", "read sweep hot", "end"]


def test_a_plan_from_a_small_input_serves_a_large_one():
    umtune("tune", "--backend=pinned", "--oversubscribe=50", "-o", "p", "--", JOB, "size=8M")
    large = figures("--plan=p", "--oversubscribe=50", "--strict", "--", JOB, "size=80M")
    assert large["device_peak_bytes"] == 80 * MIB
    assert large["seconds"] == about(job_seconds("cold", size=80 * MIB))


def test_in_a_smaller_budget_the_hottest_stays():
    umtune("tune", "--backend=pinned", "--budget=56M", "-o", "p", "--", JOB)
    assert figures("--plan=p", "--budget=32M", "--", JOB)["seconds"] == about(job_seconds("cold"))


def build(source):
    Path("app.c").write_text(source)
    driver = BUILD / "tests" / "lib" / "libcuda.so.1"
    run("cc", "-g", "app.c", driver, "-Wl,--allow-shlib-undefined", "-o", "app")


def test_a_plan_keeps_its_wrapper_and_survives_moved_lines():
    build(SOURCE)
    umtune("record", "-o", "a.umt", "--", "./app")
    assert "--wrapper take," in umtune("show", "a.umt").stdout
    umtune("record", "-o", "a.umt", "--wrapper=take", "--", "./app")
    umtune("tune", "--backend=pinned", "--budget=8M", "-o", "p", "a.umt")
    before = figures("--plan=p", "--strict", "--", "./app")

    build("\n" * 7 + SOURCE.replace("/* here */", "cuInit(0);\ncuInit(0);"))
    after = figures("--plan=p", "--strict", "-o", "b.umt", "--", "./app")
    assert after["host_peak_bytes"] == before["host_peak_bytes"] == 24 * MIB
    old, new = (by_name(umtune_json("show", name)["objects"]) for name in ("a.umt", "b.umt"))
    assert old.keys() == new.keys() == {"main@1", "main@2"}
    assert old["main@2"]["site"] != new["main@2"]["site"]


def test_a_site_is_the_callers_line_when_a_helper_is_inlined():
    source = SOURCE.replace("static void", "static inline __attribute__((always_inline)) void")
    build(source)
    umtune("record", "-o", "a.umt", "--", "./app")
    line = source.split("\n").index("    void *large = take(24);") + 1
    assert by_name(umtune_json("show", "a.umt")["objects"])["main@2"]["site"] == f"app.c:{line}"


@pytest.mark.parametrize(
    "names",
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
        ("PMI_RANK", "MPI_LOCALNRANKS"),
        ("SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE"),
    ],
)
def test_ranks_get_their_own_recording_and_a_share_of_the_budget(names):
    job = dict(zip(names, (3, 4), strict=True))

    def device_bytes(*words, **more):
        umtune("record", "--json-file=%r", "--budget=64M", *words, "--", JOB, env=job | more)
        return json.loads(Path("3").read_text())["device_peak_bytes"]

    assert device_bytes("-o", "r%r.umt") == 16 * MIB
    assert device_bytes("-o", "a.umt", "--ranks-per-gpu=1") == 64 * MIB
    assert device_bytes("-o", "a.umt", FAKE_GPUS=2) == 32 * MIB
    assert device_bytes("-o", "a.umt", SLURM_GPUS_ON_NODE=4) == 64 * MIB
    assert sorted(os.listdir()) == ["3", "a.3.umt", "r3.umt"]
    assert "--budget" in umtune("run", "--oversubscribe=5", "--", JOB, env=job, status=1).stderr
    assert "-- mpirun" in umtune("tune", "--", JOB, env=job, status=2).stderr


def test_recordings_of_several_nodes_know_how_many_shared_a_gpu():
    for rank in range(4):
        job = {"SLURM_PROCID": rank, "SLURM_NODEID": rank // 2, "SLURM_STEP_NUM_TASKS": 4}
        umtune(
            "record", "-o", "r%r.umt", "--", JOB, env=job | {"SLURM_STEP_TASKS_PER_NODE": "2(x2)"}
        )
    recordings = sorted(Path().glob("r?.umt"))
    assert umtune_json("predict", "--oversubscribe=0", *recordings)["budget_bytes"] == 128 * MIB


def test_a_job_is_tuned_as_one():
    job = ["sh", "-c", f"for r in 1 0; do PMI_RANK=$r MPI_LOCALNRANKS=2 {JOB}; done"]
    tuned = umtune_json("tune", "--backend=pinned", "--oversubscribe=50", "--confirm=1", "--", *job)
    assert tuned["best"]["budget_bytes"] == 64 * MIB
    assert tuned["measured"]["seconds"] == about(2 * job_seconds("cold"))


@pytest.mark.parametrize(
    "launcher", ["mpirun.openmpi --allow-run-as-root --oversubscribe", "mpiexec.hydra"]
)
def test_two_ranks_with_an_exported_buffer(launcher):
    if not shutil.which(launcher.split()[0]):
        pytest.skip("that MPI is not installed")
    each = [*launcher.split(), "-n", 2, BIN / "umtune"]
    run(*each, "record", "-o", "r%r.umt", "--", PUPPET, *EXCHANGE)
    recordings = ["r0.umt", "r1.umt"]
    assert umtune_json("show", *recordings)["launches"] == 22
    umtune("tune", "--backend=pinned", "--budget=72M", "-o", "p", *recordings)
    run(*each, "run", "--plan=p", "--strict", "--json-file=%r.json", "--", PUPPET, *EXCHANGE)
    for rank in (0, 1):
        made = json.loads(Path(f"{rank}.json").read_text())
        assert (made["device_peak_bytes"], made["host_peak_bytes"]) == (36 * MIB, 32 * MIB)
        assert made["seconds"] == about(job_seconds("cold") / 5)


def test_ranks_are_reported_together():
    for rank in (0, 1):
        job = {"PMI_RANK": rank, "MPI_LOCALNRANKS": 2}
        umtune("record", "-o", "r%r.umt", "--", PUPPET, *EXCHANGE, env=job)
    umtune("report", "r0.umt", "r1.umt", "-o", "report.html")
    assert "exported halo" in Path("report.html").read_text()


def test_an_exported_buffer_needs_no_plan_to_stay_on_the_device():
    made = figures("--oversubscribe=50", "--", PUPPET, *EXCHANGE)
    assert made["device_peak_bytes"] == made["budget_bytes"] == 34 * MIB


def test_ranks_get_their_own_files_in_shared_memory_too():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        job = {"PMI_RANK": 1, "MPI_LOCALNRANKS": 2}
        umtune("record", "-o", f"{folder}/a.umt", "--json-file=/dev/stdout", "--", JOB, env=job)
        assert os.listdir(folder) == ["a.1.umt"]
