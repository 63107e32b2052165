"""What the workloads' command lines have in common."""

import json

import pytest
from harness import BIN, run

MULTIHIT = [BIN / "umtune-multihit", "--hits", 2]
GP = [BIN / "umtune-gp"]
each_workload = pytest.mark.parametrize("name", ["louvain", "pcstable", "multihit", "gp"])


@each_workload
def test_help_has_an_example_and_version_names_the_program(name):
    program = BIN / f"umtune-{name}"
    usage, rest = run(program, "--help").stdout.split("Options:")
    assert usage.startswith(f"Usage: umtune-{name} ")
    assert f"umtune-{name} " in rest
    assert run(program, "--version").stdout.startswith(f"umtune-{name} ")


@each_workload
def test_the_lock_refuses_managed_memory_before_anything_else(name, tmp_path):
    call = ["--memory", "managed", "-o", tmp_path / "out"]
    done = run(BIN / f"umtune-{name}", *call, env={"UMTUNE_NO_MANAGED": 1}, status=1)
    assert "UMTUNE_NO_MANAGED" in done.stderr
    assert not list(tmp_path.iterdir())


def test_without_a_gpu_the_cure_is_named_and_the_old_output_stays(tmp_path):
    output = tmp_path / "out"
    output.write_text("old")
    done = run(*GP, "--generate", "n=4", "--device", "gpu", "-o", output, status=1)
    assert "--device cpu" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ([*GP, "--bogus"], "unknown option --bogus"),
        ([*GP, "-q"], "unknown option -q"),
        ([*GP, "--device"], "needs a value"),
        ([*GP, "--device", "tpu"], "gpu|cpu"),
        ([*GP, "--memory", "explicit"], "device|managed"),
        (GP, "give DATA, or --generate"),
        ([*GP, "a", "b"], "unexpected argument 'b'"),
        ([*GP, "a", "--generate", "n=4"], "not both"),
        ([*GP, "--generate", "size=4"], "keys n, noise, seed"),
        ([*GP, "--generate", "n"], "needs a value"),
        ([*GP, "--generate", "n=1.5"], "1.5"),
        ([*GP, "--generate", "n=-1"], "-1"),
        ([*GP, "--generate", "n=1G"], "the most is"),
        ([*MULTIHIT, "stray"], "unexpected argument 'stray'"),
    ],
)
def test_a_wrong_call_exits_with_2(call, cause):
    done = run(call[0], "--device", "cpu", *call[1:], status=2)
    assert cause in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("count", ["120", "1.2e2", "0.12k"])
def test_counts_may_be_spelt_in_several_ways(count):
    done = run(*GP, "--device", "cpu", "--json", "--generate", f"n={count}, seed=2")
    assert json.loads(done.stdout)["observations"] == 120


@pytest.mark.parametrize("call", [[*GP, "--x", 1, "--y", 2], [*MULTIHIT, "--tumor"]])
def test_the_output_never_replaces_an_input(tmp_path, call):
    data = tmp_path / "data"
    data.write_text("1 2\n3 4\n")
    assert "would be lost" in run(*call, data, "--device", "cpu", "-o", data, status=2).stderr
    assert data.read_text() == "1 2\n3 4\n"


def test_a_full_disk_is_a_failure():
    done = run(*GP, "--device", "cpu", "--generate", "n=4", "-o", "/dev/full", status=1)
    assert "/dev/full" in done.stderr
