import csv
import json
import math
import os
import shutil
from pathlib import Path

import pytest
from cli.job import JOB, about, job_seconds
from harness import BIN, BUILD, MIB, PUPPET, ROOT, run, umtune, umtune_json


def rows(name):
    with open(f"sweep/{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_a_program_is_measured_on_each_input(runs):
    Path("=1+2").write_text("host cold\nnone hot")
    inputs = ["--input", "$\\x{$", "--input", "size=16M"]
    words = ["--configs=base,=1+2,tuned", "--oversubscribe=50", "--repeats=2", *inputs]
    swept = umtune_json("sweep", *words, "--", JOB, "{}")
    assert (swept["source"], swept["backend"], len(rows("runs"))) == ("measured", "pinned", 12)
    places = ("hot", "cold", "cold")
    expected = [job_seconds(place, size=size * MIB) for size in (32, 16) for place in places]
    assert [float(row["seconds"]) for row in rows("cells")] == about(expected)
    mean = rows("speedups")[-2]
    assert (mean["input"], mean["config"]) == ("geometric mean", "'=1+2")
    assert float(mean["speedup"]) == about(
        math.sqrt(expected[0] / expected[1] * expected[3] / expected[4])
    )
    assert Path("sweep/by-input.png").read_bytes().startswith(b"\x89PNG")
    assert Path("sweep/by-oversubscription.pdf").read_bytes().startswith(b"%PDF")


def test_parts_merge_and_nothing_runs_twice(runs):
    call = ["--configs=all", "--oversubscribe=50", "--repeats=1", "--", JOB]
    array = {f"SLURM_ARRAY_TASK_{k}": v for k, v in {"ID": 2, "MIN": 1, "COUNT": 2}.items()}
    assert umtune_json("sweep", "--shard=0/2", *call)["waiting"] == 2
    umtune("sweep", "--shard=auto", "-o", "elsewhere", *call, env=array)
    shutil.copytree("elsewhere", "sweep", dirs_exist_ok=True)
    names = [cell["config"] for cell in umtune_json("sweep", *call)["cells"]]
    assert names == ["base", "host:csr", "host:hash", "host:csr+hash"]
    assert sum(bool(run.budget) for run in runs()) == 4
    assert "another folder" in umtune("sweep", *call, "fickle", status=1).stderr


def test_a_timeout_is_a_bound_and_is_not_repeated():
    call = ["--configs=base,adv2", "--oversubscribe=0", "--timeout=2s", "--", JOB, "hangs"]
    assert f"< {job_seconds() / job_seconds('cold'):.2f}" in umtune("sweep", *call).stdout
    cells = [(row["status"], row["runs"]) for row in rows("cells")]
    assert cells == [("ok", "3"), ("timeout", "1")]


def test_every_cell_of_an_endless_program_covers_the_same_launches(runs):
    call = ["--configs=base,tuned", "--oversubscribe=50", "--repeats=1", "--confirm=0"]
    umtune("sweep", *call, "--for=0.5ms", "--", JOB, "endless")
    assert [run.launches for run in runs()] == [0, 15, 15, 15, 15]


def test_a_recording_is_predicted_for_the_papers_configurations():
    umtune("record", "-o", "a.umt", "--", JOB)
    swept = umtune_json("sweep", "a.umt")
    assert (swept["source"], swept["backend"], len(swept["cells"])) == ("predicted", "managed", 55)
    cells = {(cell["config"], cell["oversubscribe"]): cell for cell in swept["cells"]}
    alone = umtune_json("predict", "--config=adv2", "--oversubscribe=30", "a.umt")
    assert cells["adv2", 30]["seconds"] == alone["seconds"]
    assert cells["adv4", 30]["status"] == "empty"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--configs=adv0"], "neither a plan file"),
        (["--oversubscribe=50,100"], "below 100"),
        (["--shard=2/2"], "from 0"),
        (["--input=a"], "has none"),
    ],
)
def test_a_wrong_call_costs_no_run(words, message, runs):
    assert message in umtune("sweep", *words, "--", JOB, status=2).stderr
    assert not runs()


def test_input_that_comes_late_stops_the_sweep_before_any_figure():
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0) as pipe:
        done = umtune("sweep", "--", "sh", "-c", f"echo late >pipe; {JOB}", stdin=pipe, status=1)
    assert "--stdin /dev/stdin" in done.stderr and not list(Path("sweep").glob("cells/*.json"))


def test_input_without_an_end_is_refused(runs):
    lower = "import umtune.sweep.stdin as it; it.MOST_UNNAMED_BYTES = 1 << 20"
    Path("sitecustomize.py").write_text(lower)
    env = {"PYTHONPATH": f"{Path.cwd()}:{ROOT / 'analysis'}"}
    done = run(
        "sh", "-c", f"yes | {{ read line; {BIN}/umtune sweep -- {JOB}; }}", env=env, status=1
    )
    assert "over 1.00 MiB" in done.stderr and not runs() and not list(Path("sweep").iterdir())


def test_without_the_papers_groups_no_default_cell_is_empty():
    umtune("record", "-o", "a.umt", "--", PUPPET, "alloc a 8M", "alloc b 8M", "read k b")
    cells = umtune_json("sweep", "--oversubscribe=50", "a.umt")["cells"]
    assert {cell["status"] for cell in cells} == {"ok"}
    assert {"base", "tuned"} <= {cell["config"] for cell in cells}


def test_a_changed_input_or_profile_makes_new_cells():
    def seconds(*words):
        call = ["--configs=base", "--oversubscribe=50", "--backend=pinned", "--json", *words]
        done = umtune("sweep", *call)
        return json.loads(done.stdout)["cells"][0]["seconds"], "kept 1 of 1" in done.stderr

    live = ["--repeats=1", "--input=in", "--", "sh", "-c", f"{JOB} $(cat {{}})"]
    for size, kept in [(8, False), (8, True), (16, False)]:
        Path("in").write_text(f"size={size}M")
        assert seconds(*live) == (about(job_seconds("hot", size=size * MIB)), kept)

    umtune("record", "-o", "a.umt", "--", JOB)
    predicted = []
    for rate in (50, 5):
        Path("link").write_text(f"umtune-machine 1\nread_bytes {rate}e9\n")
        predicted.append(seconds("-o", "predicted", "--machine=link", "a.umt")[0])
    assert predicted[1] > 2 * predicted[0]


def test_budgets_may_be_sizes_and_cells_carry_their_traffic():
    path = ROOT / "examples/louvain.umt"
    done = umtune("sweep", "--configs=base,adv2", "--budget=100M, 200M", path)
    assert "|  200M |" in done.stdout and "GPU faults [predicted" in done.stdout
    cell = rows("cells")[1]
    totals = umtune_json("predict", "--budget=100M", path)["totals"]
    assert (cell["oversubscribe"], int(cell["budget_bytes"])) == ("", 100 * MIB)
    assert all(int(cell[key]) == totals[key] > 0 for key in ("faults", "h2d_bytes", "d2h_bytes"))
    assert "--budget" in umtune("sweep", "--budget=1G,much", path, status=2).stderr


def test_faults_are_counted_in_a_second_run_and_only_when_asked(monkeypatch):
    monkeypatch.setenv("UMTUNE_CUPTI", str(BUILD / "tests/lib/libfake_cupti.so"))
    script = ["sh", "-c", '"$PUPPET" "alloc a 4M" "read k a" ${UMTUNE_FAULTS:+"page 4 a 0 7 1"}']
    call = ["--backend=managed", "--configs=base", "--budget=2M", "--repeats=1"]
    for more, faults in ((["--faults", "-oa"], 7), (["-ob"], None)):
        assert umtune_json("sweep", *call, *more, "--", *script)["cells"][0]["faults"] == faults
