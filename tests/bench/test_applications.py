"""The benchmark's own logic, on the fake driver. Its programs print times that they do not take."""

import csv
import shlex
import struct
import sys

import pytest
from harness import BUILD, PUPPET, ROOT

STEPS = ["alloc a 16M", "alloc b 16M", "read k a", "read k b", "read k a", "sum a"]


@pytest.fixture
def benchmark(fake):
    def run(steps, shell, *options, status, keys=""):
        program = fake.folder / "program"
        puppet = shlex.join([str(PUPPET), *steps])
        program.write_text(
            f'#!/bin/sh\necho "$LD_PRELOAD" >>"$0.runs"\n{puppet} || exit\n{shell}\n'
        )
        program.chmod(0o755)
        manifest = fake.folder / "programs.ini"
        manifest.write_text(
            "[app]\ncommand = program\nanswer = answer .*\nrate = rate (\\S+)\nscale = 0.1\n" + keys
        )
        script = [sys.executable, ROOT / "experiments" / "bench" / "applications.py", fake.folder]
        how = ["--manifest", manifest, "--folder", fake.folder / "kept", *options]
        return fake.run(*script, *how, env={"UMTUNE_BUILD": BUILD}, status=status)

    return run


def table(fake, name):
    return list(csv.DictReader((fake.folder / "kept" / name).read_text().splitlines()))


def test_it_gives_each_configuration_over_the_time_in_memory(fake, benchmark):
    # The runs are: record, bare, record, times, pinned, tuned.
    shell = 'set -- 1 1,000 500 1 250 200; shift $(($(wc -l <"$0.runs") - 1)); echo rate $1'
    options = ["--configs", "pinned", "tuned-pinned", "--link=1"]
    benchmark(STEPS, f"echo answer 1; {shell}", *options, status=0)
    row, mean, _ = table(fake, "summary-50.csv")
    assert (float(row["pinned"]), float(row["tuned-pinned"])) == pytest.approx((4, 5))
    assert float(row["floor"]) == pytest.approx(16 * 2**20 / 1e9 / 1e-4)
    assert (float(mean["pinned"]), mean["moving"]) == (pytest.approx(4), "-")
    assert float(table(fake, "plans.csv")[-1]["pinned"]) == pytest.approx(1.25)
    cost = table(fake, "recording.csv")[0]
    assert float(cost["own timer"]) == pytest.approx(2)
    size = (fake.folder / "kept" / "app" / "record.umt").stat().st_size
    assert float(cost["size in MiB"]) == size / 2**20


def test_no_run_in_a_budget_starts_after_the_time_is_up(fake, benchmark):
    benchmark(STEPS, "sleep 0.35; echo answer 1; echo rate 1", "--seconds=1", status=0)
    assert table(fake, "runs.csv") == []


def test_the_second_recording_replaces_the_first_whatever_the_right_status(fake, benchmark):
    benchmark(STEPS, "echo answer 1; echo rate 1; exit 1", "--configs", status=0, keys="status = 1")
    assert [path.name for path in fake.folder.glob("kept/app/record.umt*")] == ["record.umt"]


def test_a_first_recording_has_longer_and_a_stopped_run_says_so(benchmark):
    done = benchmark(STEPS, "echo answer 1; echo rate 1; exec sleep 1.2", "--timeout=1", status=1)
    assert "app, bare" in done.stdout and "stopped after 1 s" in done.stdout


def test_a_graph_is_the_same_in_both_formats(fake):
    script = [sys.executable, ROOT / "experiments" / "bench" / "programs" / "make_graph.py"]
    for layout in ("ecl", "rundemanen"):
        path = fake.folder / layout
        fake.run(*script, layout, "mesh:vertices=4", path, env={"UMTUNE_BUILD": BUILD})
    ecl = struct.unpack("<17i", (fake.folder / "ecl").read_bytes())
    assert ecl[:3] == (4, 10, 0) and ecl[6] == 10  # a square with one diagonal
    assert struct.unpack("<I4Q10I", (fake.folder / "rundemanen").read_bytes()) == (4, *ecl[3:])


def test_another_answer_fails(benchmark):
    shell = 'echo answer $(wc -l <"$0.runs" | tr 23 11); echo rate 1'
    assert "app, pinned-50" in benchmark(STEPS, shell, "--configs", "pinned", status=1).stdout


def test_a_program_that_asks_for_managed_memory_never_runs_bare(fake, benchmark):
    done = benchmark(["alloc-managed m 2M", *STEPS], "echo answer 1; echo rate 1", status=1)
    assert "asks for managed memory" in done.stdout
    (only_run,) = (fake.folder / "program.runs").read_text().splitlines()
    assert "libumtune-preload" in only_run
