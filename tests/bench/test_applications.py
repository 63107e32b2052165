"""The benchmark's own logic, on the fake driver. Its programs print times that they do not take."""

import csv
import shlex
import sys

import pytest
from harness import BUILD, PUPPET, ROOT

STEPS = ["alloc a 16M", "alloc b 16M", "read k a", "read k b", "read k a", "sum a"]


@pytest.fixture
def benchmark(fake):
    def run(steps, shell, *options, status):
        program = fake.folder / "program"
        puppet = shlex.join([str(PUPPET), *steps])
        program.write_text(
            f'#!/bin/sh\necho "$LD_PRELOAD" >>"$0.runs"\n{puppet} || exit\n{shell}\n'
        )
        program.chmod(0o755)
        manifest = fake.folder / "programs.ini"
        manifest.write_text(
            "[app]\ncommand = program\nanswer = answer .*\nrate = rate (\\S+)\nscale = 0.1\n"
        )
        script = [sys.executable, ROOT / "experiments" / "bench" / "applications.py", fake.folder]
        how = ["--manifest", manifest, "--folder", fake.folder / "kept", *options]
        return fake.run(*script, *how, env={"UMTUNE_BUILD": BUILD}, status=status)

    return run


def test_it_gives_each_configuration_over_the_time_in_memory(fake, benchmark):
    shell = 'echo answer 1; [ -n "$LD_PRELOAD" ] && echo rate 250 || echo rate 1,000'
    benchmark(STEPS, shell, "--configs", "pinned", "tuned-pinned", "--link=1", status=0)
    row, mean = csv.DictReader((fake.folder / "kept" / "summary-50.csv").read_text().splitlines())
    assert float(row["pinned"]) == float(row["tuned-pinned"]) == pytest.approx(4)
    assert float(row["floor"]) == pytest.approx(16 * 2**20 / 1e9 / 1e-4)
    assert (float(mean["pinned"]), mean["moving"]) == (pytest.approx(4), "-")


def test_another_answer_fails(benchmark):
    shell = 'echo answer $(wc -l <"$0.runs" | tr 2 1); echo rate 1'
    assert "app, pinned-50" in benchmark(STEPS, shell, "--configs", "pinned", status=1).stdout


def test_a_program_that_asks_for_managed_memory_never_runs_bare(fake, benchmark):
    done = benchmark(["alloc-managed m 2M", *STEPS], "echo answer 1; echo rate 1", status=1)
    assert "asks for managed memory" in done.stdout
    (only_run,) = (fake.folder / "program.runs").read_text().splitlines()
    assert "libumtune-preload" in only_run
