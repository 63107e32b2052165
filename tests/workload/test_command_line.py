"""What the workloads' command lines have in common."""

import itertools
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
        ([*GP, "--generate", "n=4", "--sample", 4, "--prior", "a=1"], "--prior: 'a' is no key"),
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


TABLE = "1 10\n2 20\n3 30\n5 50\n"
# A call that reads the file "data", and the options that write further files.
WRITERS = {
    "louvain": ("data", "--save --levels"),
    "pcstable": ("data", "--strengths --separations --cpdag --graphml --save-data"),
    "multihit": ("--tumor data --hits 2", "--samples --checkpoint"),
    "gp": ("data --x 1 --y 2 --sample 4 --warmup 1 --chains 1 --starts 1", "--draws"),
}


def write(name, folder, *outputs, status):
    (folder / "data").write_text(TABLE)
    call = [BIN / f"umtune-{name}", "--device", "cpu", *WRITERS[name][0].split()]
    return run(*call, *outputs, cwd=folder, status=status).stderr


@each_workload
def test_no_output_replaces_an_input_or_another_output(name, tmp_path):
    options = ["-o", *WRITERS[name][1].split()]
    for option in options:
        assert "would be lost" in write(name, tmp_path, option, "./data", status=2)
    for one, other in itertools.combinations(options, 2):
        assert "two outputs" in write(name, tmp_path, one, "x", other, "./x", status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == [TABLE]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("louvain", "--levels"),
        ("pcstable", "--graphml"),
        ("multihit", "--samples"),
        ("gp", "--draws"),
    ],
)
def test_a_full_disk_leaves_every_older_output(name, option, tmp_path):
    (tmp_path / "old").write_text("old")
    assert "/dev/full" in write(name, tmp_path, option, "/dev/full", "-o", "old", status=1)
    assert "/dev/full" in write(name, tmp_path, option, "old", "-o", "/dev/full", status=1)
    assert (tmp_path / "old").read_text() == "old"


def test_without_standard_error_no_warning_lands_in_an_output(tmp_path):
    call = [BIN / "umtune-louvain", "--device", "cpu", "-", "-o", tmp_path / "out"]
    run("sh", "-c", '"$@" 2>&-', "sh", *call, input="from to\na A\n")
    assert (tmp_path / "out").read_text() == "A\t0\na\t0\n"
