"""Scripts, children, crashes and full disks."""

import resource
import signal

import pytest
from harness import MIB, PRELOAD, PUPPET, measures_memory, run, umtune_json

WORK = ["alloc a 1M", "write fill a"]


def test_a_script_and_its_children_without_cuda_run_as_usual(fake):
    script = f"echo one | tr a-z A-Z; {PUPPET} 'alloc a 1M' 'read look a'; exit 7"
    done = fake.umtune("record", "-o", fake.recording, "--", "sh", "-c", script, status=7)
    assert done.stdout == "ONE\n"
    assert fake.show()["launches"] == 1
    assert list(fake.folder.glob("*.umt")) == [fake.recording]


def test_each_gpu_process_gets_its_own_recording(fake):
    script = [*WORK, "fork", "say plain", "end", "fork", "exec alloc,b,2M read,look,b", "end"]
    assert fake.record([*script, "write fill a"]).stdout == "plain\n"
    shown = [umtune_json("show", path) for path in fake.folder.glob("*.umt")]
    found = sorted((one["complete"], one["peak_bytes"], one["launches"]) for one in shown)
    assert found == [(True, MIB, 2), (True, 2 * MIB, 1)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT])
def test_a_recording_opens_up_to_the_last_second_before_death(fake, number):
    done = fake.record([*WORK, "write fill a", "sleep 1000", f"signal {number:d}"], status=None)
    assert done.returncode in (-number, 128 + number)
    shown = fake.show()
    assert (shown["complete"], shown["launches"]) == (False, 2)


def test_a_full_disk_does_not_stop_the_program(fake):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    script = [*WORK, "sleep 1000", "repeat 10000", "read look a 0 4", "end", "say done"]
    done = fake.record(script, env={"FAKE_LOG": "/dev/null"}, preexec_fn=limit_files, status=1)
    assert done.stdout == "done\n" and "the recording ends early" in done.stderr
    shown = fake.show()
    assert not shown["complete"] and shown["launches"] >= 1


@measures_memory
def test_memory_stays_flat_over_many_launches(fake):
    script = ["alloc a 4K"] + ["repeat 40000", "read look a", "end", "resident"] * 2
    first, second = fake.peaks_kib(script)
    assert second < 1.2 * first
    assert fake.show()["launches"] == 80_000


def test_another_librarys_symbol_of_the_same_name_stays_its_own(fake):
    (fake.folder / "own.c").write_text("int cuMemAlloc_v2(void) { return 0; }")
    fake.run("cc", "-shared", "-o", "libown.so", "own.c")
    script = ["home ./libown.so cuMemAlloc_v2", "home libm.so.6 cuMemAlloc_v2"]
    done = fake.umtune("run", script=[*script, "home libcuda.so.1 cuMemAlloc_v2"])
    assert done.stdout.split() == ["libown.so", "nowhere", PRELOAD.name]


SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int cuMemAlloc_v2(void *address, size_t bytes)
{
    puts("shim");
    return ((int (*)(void *, size_t))dlsym(RTLD_NEXT, "cuMemAlloc_v2"))(address, bytes);
}
"""


@pytest.mark.parametrize("shim_is_first", [True, False])
def test_a_library_that_wraps_the_driver_by_rtld_next_does_not_recurse(fake, shim_is_first):
    (fake.folder / "shim.c").write_text(SHIM)
    fake.run("cc", "-shared", "-fPIC", "-o", "libshim.so", "shim.c")
    order = ["./libshim.so", str(PRELOAD)][:: 1 if shim_is_first else -1]
    done = fake.record(["alloc a 1M", "write fill a", "sum a"], env={"LD_PRELOAD": ":".join(order)})
    assert done.stdout.endswith(f"a: {MIB // 4}\n")
    assert done.stdout.count("shim") == 1 or not shim_is_first
    assert [(row["name"], row["allocations"]) for row in fake.show()["objects"]] == [("a", 1)]


def test_the_library_links_no_cuda_and_exports_only_hooks():
    assert "libcu" not in run("readelf", "--dynamic", PRELOAD).stdout
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", PRELOAD).stdout.split()
    hooked = ("cu", "nvmlDevice", "ibv_reg_mr", "_ZN3c10")
    others = {symbol for symbol in symbols if not symbol.startswith(hooked)}
    assert others == {
        "_exit",
        *("dlopen", "dlmopen", "dlsym", "dlvsym"),
        "umtune_annotations_v1",
        "InitializeInjectionNvtx2",
    }


@pytest.mark.parametrize("command", ["record", "run", "calibrate"])
def test_a_missing_gpu_gets_its_cure(fake, command):
    script = None if command == "calibrate" else WORK
    done = fake.umtune(command, script=script, env={"FAKE_GPUS": 0}, status=None)
    assert done.returncode and "nvidia-smi" in done.stderr
