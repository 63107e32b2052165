"""The names of a Python program's memory, on the fake driver and stand-ins of the frameworks."""

import json
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from harness import MIB, PRELOAD, by_name

PYTHON = os.environ.get("UMTUNE_TEST_PYTHON", sys.executable)
pytestmark = pytest.mark.skipif(
    PRELOAD.exists() and b"__tsan_init" in PRELOAD.read_bytes(),
    reason="ThreadSanitizer cannot be preloaded into Python",
)

TRAINING = """\
    import torch
    def main():
        model = torch.Module(up=torch.Linear(4), block=torch.Module(down=torch.Linear(3)))
        optimizer = torch.Optimizer(model.parameters())
        batch = torch.Tensor(2)
        for _ in range(3):
            result = model(batch)
            torch.backward(model)
            optimizer.step()
    main()
"""


@pytest.fixture
def python(fake):
    packages = shutil.copytree(Path(__file__).parent / "stand_ins", fake.folder / "site-packages")
    env = {"PYTHONPATH": packages, "ASAN_OPTIONS": f"{fake.env['ASAN_OPTIONS']}:detect_leaks=0"}

    def python(source, *words, name="job.py", **options):
        (fake.folder / name).write_text(textwrap.dedent(source))
        words = words or ("record", "-o", fake.recording)
        return fake.umtune(*words, "--", PYTHON, name, env=env, **options)

    return python


def at_peak(fake):
    rows = fake.show("--at-peak")["at_peak"]
    return {row["name"]: (row["bytes"] / MIB, row["group"]) for row in rows}


@pytest.mark.parametrize("name", ["job.py", "größe 長 🙂.py"])
def test_an_allocation_has_the_line_of_the_users_code(fake, python, name):
    source = """\
        import pool, threading
        def load():
            pool.allocate(1 << 20)
        load()
        pool.allocate(2 << 20)
        threading.Thread(target=lambda: pool.allocate(3 << 20)).start()
    """
    python(source, name=name)
    rows = by_name(fake.show("--at-peak")["at_peak"])
    assert {n: row["bytes"] / MIB for n, row in rows.items()} == {
        f"{name}:3": 1,
        f"{name}:5": 2,
        f"{name}:6": 3,
    }
    path = fake.folder / name
    assert rows[f"{name}:3"]["stack"].splitlines()[:2] == [
        f"load ({path}:3)",
        f"<module> ({path}:4)",
    ]
    python(source, "record", "-o", fake.recording, "--wrapper=load", name=name)
    assert f"{name}:4" in at_peak(fake)


def test_a_plan_finds_a_line(fake, python):
    (fake.folder / "plan").write_text("host job.py:3\n")
    source = "import pool\npool.allocate(2 << 20)\npool.allocate(4 << 20)\n"
    python(source, "run", "--backend=pinned", "--plan=plan", "--json-file=run.json")
    assert json.loads((fake.folder / "run.json").read_text())["host_peak_bytes"] == 4 * MIB


def test_tensors_at_the_peak_have_their_names_and_groups(fake, python):
    python(TRAINING)
    rows = at_peak(fake)
    for weight, mib in {"up.weight": 4, "block.down.weight": 3}.items():
        assert rows[weight] == (mib, "weights")
        assert rows[f"{weight}.grad"] == (mib, "gradients")
        assert rows[f"{weight}.exp_avg"] == (mib, "optimizer-state")
    assert rows["block.down"] == (2, "activations")
    assert rows["tensor@job.py:5"][0] == 2
    assert sum(mib for mib, _ in rows.values()) * MIB == fake.show()["peak_bytes"]
    assert "The rest of pools is" in fake.umtune("show", "--at-peak", fake.recording).stdout


def test_a_name_found_after_the_peak_holds_from_the_start(fake, python):
    python("""\
        import torch
        model = torch.Module(only=torch.Linear(4))
        torch.Tensor(16)
    """)
    assert at_peak(fake)["only.weight"] == (4, "weights")


def test_a_line_of_many_tensors_is_not_taken_for_an_allocator(fake, python):
    python("import torch\nkept = [torch.Tensor(4) for _ in range(4)]\n")
    assert at_peak(fake)["tensor@job.py:2"][0] == 16
    assert "--wrapper" not in fake.umtune("show", fake.recording).stdout


def test_the_programs_own_names_stay(fake, python):
    python(f"""\
        import sys, torch
        sys.path.append({str(Path(__file__).parents[2] / "analysis" / "umtune")!r})
        import annotations
        model = torch.Linear(4)
        annotations.name_range(model._parameters["weight"].address, 4 << 20, "table")
        model(torch.Tensor(1))
    """)
    assert at_peak(fake)["table"][0] == 4


def test_a_module_that_cannot_be_read_does_not_stop_the_program(fake, python):
    done = python("""\
        import torch
        model = torch.Linear(4)
        model._modules = 7
        model(torch.Tensor(1))
        print("done")
    """)
    assert done.stdout == "done\n" and "named after their lines" in done.stderr
    assert at_peak(fake)["tensor@job.py:2"][0] == 4


def test_the_error_of_a_signal_handler_reaches_the_program(python):
    done = python("""\
        import signal, torch
        class Alarming(dict):
            def items(self):
                model._modules = {}
                signal.raise_signal(signal.SIGALRM)
        def time_out(*_):
            raise TimeoutError
        signal.signal(signal.SIGALRM, time_out)
        model = torch.Linear(4)
        model._modules = Alarming()
        try:
            model(torch.Tensor(1))
        except TimeoutError:
            print("timed out")
    """)
    assert done.stdout == "timed out\n"


HANDOVER = """
#include <stddef.h>
int cuMemAlloc_v2(void *address, size_t bytes);
static _Atomic int stage;
int reached(void) { return stage; }
void hold_the_gil(void) { for (stage = 2; stage != 3;) continue; }
void allocate_meanwhile(void (*report)(void *, long, size_t, size_t, int))
{
    void *address;
    for (stage = 1; stage != 2;) continue;
    cuMemAlloc_v2(&address, 2 << 20);
    report(address, 1 << 20, 0, 0, 1);
    stage = 3;
}
"""


def test_a_tensor_is_named_while_another_thread_keeps_the_gil(fake, python):
    source = f"""\
        import ctypes, pool, threading, time, torch
        def work():
            pool.start()
            without_gil.allocate_meanwhile(torch._report)
        without_gil = ctypes.CDLL({str(fake.library("libhandover.so", HANDOVER))!r})
        threading.Thread(target=work).start()
        while not without_gil.reached():
            time.sleep(0.001)
        ctypes.PyDLL(without_gil._name).hold_the_gil()
    """
    python(source, timeout=60)
    assert at_peak(fake)["tensor@job.py:4"][0] == 1


def test_forked_workers_leave_the_recording_to_their_parent(fake, python):
    done = python("""\
        import multiprocessing, torch
        model = torch.Module(only=torch.Linear(4))
        def load(index):
            model._parameters = model._modules = {}  # frees the parent's tensor
            return index * index
        with multiprocessing.get_context("fork").Pool(2) as workers:
            model(torch.Tensor(1))
            print(workers.map(load, range(4)))
    """)
    assert done.stdout == "[0, 1, 4, 9]\n"
    assert list(fake.folder.glob("*.umt")) == [fake.recording] and fake.show()["complete"]
    assert at_peak(fake)["only.weight"] == (4, "weights")


def test_a_notebooks_kernel_has_the_budget_in_its_own_session_and_folder(fake, python):
    source = """\
        import subprocess, sys
        kernel = [sys.executable, "-c", "import pool; pool.allocate(12 << 20)"]
        subprocess.run(kernel, cwd="/", start_new_session=True, check=True)
    """
    python(source, "run", "--budget=8M", "--json-file=run.json")
    measured = json.loads((fake.folder / "run.json").read_text())
    assert (measured["device_peak_bytes"], measured["host_peak_bytes"]) == (8 * MIB, 4 * MIB)


def test_run_executes_no_python_of_its_own(python):
    source = TRAINING + "    import atexit; print(atexit._ncallbacks())\n"
    counts = [int(python(source, *words).stdout) for words in (["run"], [])]
    assert counts[1] == counts[0] + 1


def test_cupys_arrays_are_seen_in_its_pool(fake, python):
    python("""\
        import cupy
        first = cupy.Array(1)
        cupy.Array(2).free()
        kept = cupy.Array(3)
    """)
    rows = at_peak(fake)
    assert rows["array@job.py:4"][0] == 3 and "array@job.py:3" not in rows


@pytest.mark.parametrize("has_hook", [True, False])
def test_doctor_knows_whether_pytorch_has_its_hook(fake, has_hook):
    library = fake.folder / "packages" / "torch" / "lib"
    library.mkdir(parents=True)
    (library.parent / "__init__.py").write_text("raise SystemExit('imported')")
    (library / "libc10_cuda.so").write_bytes(PRELOAD.read_bytes() if has_hook else b"other")
    lines = fake.umtune("doctor", env={"PYTHONPATH": library.parents[1]}).stdout.splitlines()
    assert ["pytorch", "ok" if has_hook else "no"] in [line.split()[:2] for line in lines]


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ({}, "cuda_async false"),
        ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "cuda_async true"),
        ({"XLA_PYTHON_CLIENT_ALLOCATOR": "bfc"}, "bfc"),
    ],
)
def test_jax_gets_an_allocator_without_a_limit_unless_the_user_chose(fake, given, seen):
    echo = "echo $XLA_PYTHON_CLIENT_ALLOCATOR $XLA_PYTHON_CLIENT_PREALLOCATE"
    assert fake.umtune("run", "--", "sh", "-c", echo, env=given, status=None).stdout == f"{seen}\n"
