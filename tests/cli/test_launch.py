import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BIN, MIB, TEST_BIN, umtune, umtune_json

ACTOR = TEST_BIN / "actor"


def figures(*arguments, command="run", **options):
    umtune(command, "--json-file", "f.json", *arguments, **options)
    return json.loads(Path("f.json").read_text())


def test_streams_and_status_pass_through():
    done = umtune("run", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="in", status=7)
    assert done.stdout == "in"
    assert done.stderr.startswith("oops\n")


def test_death_by_a_signal_passes_through():
    umtune("record", "--", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


@pytest.mark.parametrize("name", ["TERM", "INT", "USR1"])
def test_signals_reach_the_program(name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.02; done"
    command = [BIN / "umtune", "run", "--", "sh", "-c", script]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert process.wait(20) == 9


def test_a_timeout_ends_the_programs_children_and_keeps_the_recording():
    script = f"(sleep 100 & echo $! > orphan); {ACTOR} hangs; true"
    words = ["--timeout=1s", "--budget=2M", "-o", "a.umt", "--", "sh", "-c", script]
    assert figures(*words, command="record", status=124, timeout=60)["timed_out"]
    shown = umtune_json("show", "a.umt")
    assert (shown["complete"], shown["launches"]) == (False, 20)
    state = Path(f"/proc/{Path('orphan').read_text().strip()}/stat")
    assert not state.exists() or ") Z" in state.read_text()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["--", "./absent"], "check the path"),
        (["--", "here"], "write ./here"),
        (["--", "./here"], "chmod +x"),
        (["--plan", "absent", "--", "true"], "check the path"),
        (["--plan", "here", "--", "true"], "is empty"),
        (["--stdin", "absent", "--", "true"], "check the path"),
        (["-o", "absent/a.umt", "--", "true"], "choose a folder"),
        (["-o", ".", "--", "true"], "name a file"),
        (["--json-file", "absent/f", "--", "true"], "choose a folder"),
        (["--oversubscribe", "50", "--", "true"], "did no GPU work"),
    ],
)
def test_what_is_missing_gets_its_cure(words, cure):
    Path("here").touch()
    assert cure in umtune("record", *words, status=1).stderr
    assert os.listdir() == ["here"]


@pytest.mark.parametrize("program", ["true", "./absent"])
def test_an_older_recording_outlives_a_run_that_made_none(program):
    Path("a.umt").write_text("older")
    umtune("record", "-o", "a.umt", "--", program, status=None)
    assert os.listdir() == ["a.umt"]
    assert Path("a.umt").read_text() == "older"


def test_each_process_gets_a_recording_and_older_ones_are_not_counted():
    Path("a.umt").write_text("older")
    script = f"cd /; {ACTOR}; {ACTOR}"
    for _ in range(2):
        made = figures("-o", "a.umt", "--", "sh", "-c", script, command="record")
        assert (len(made["recordings"]), made["launches"]) == (2, 40)
    assert not list(Path().glob("*.old"))


def test_oversubscription_finds_the_peak_unseen(runs):
    done = umtune("run", "--json-file=f.json", "--oversubscribe=25", "--", ACTOR)
    assert done.stdout == "the answer\n"
    assert [run["budget_bytes"] for run in runs()] == [0, 48 * MIB]
    result = json.loads(Path("f.json").read_text())
    assert result["source"] == "measured"
    assert result["device_peak_bytes"] == result["budget_bytes"] == 48 * MIB
    assert result["seconds"] == pytest.approx(20 * (1e-3 + 160 * MIB / 1e10))


def test_a_plans_peak_saves_that_run_and_is_checked(runs):
    Path("p").write_text("peak 16M\nhost *")
    done = umtune("run", "--plan=p", "--oversubscribe=50", "--", ACTOR)
    assert [run["budget_bytes"] for run in runs()] == [8 * MIB]
    assert "give --budget" in done.stderr


def test_a_typed_device_rule_is_set_aside_before_its_object_exists():
    result = figures("--budget=32M", "--policy=hot=device", "--", ACTOR)
    assert result["seconds"] == pytest.approx(20 * (1e-3 + 32 * MIB / 1e10))


def test_typed_rules_outrank_the_plan():
    Path("p").write_text("host *")
    assert (
        figures("--plan=p", "--policy=group:hash=none", "--", ACTOR)["host_peak_bytes"] == 32 * MIB
    )


@pytest.mark.parametrize(
    ("plan", "warning"),
    [
        ("host *\nhost gone", "`host gone` matched nothing"),
        ("host hot nth 2\nhost *", "`host hot nth 2` matched nothing"),
        ("host cold", "hot (32.0 MiB) has no rule"),
    ],
)
def test_a_plan_that_no_longer_fits(plan, warning):
    Path("p").write_text(plan)
    assert warning in umtune("run", "--plan=p", "--", ACTOR).stderr
    assert warning in umtune("run", "--plan=p", "--strict", "--", ACTOR, status=1).stderr


def test_a_configuration_needs_one_of_its_groups():
    assert "warning" not in umtune("run", "--config=adv6", "--", ACTOR).stderr
    assert "all empty" in umtune("run", "--config=adv4", "--", ACTOR, status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\nh*\tcommunity\r\n",
        "h*, community",
        '"h*";"community"',
        "f<a, b> x\nh*,community",
    ],
)
def test_groups_read_as_editors_and_spreadsheets_save_them(text):
    Path("g").write_text(text)
    assert figures("--config=adv4", "--groups=g", "--", ACTOR)["host_peak_bytes"] == 32 * MIB


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("record", {"probes": 1, "faults": 0, "backend": "pinned"}),
        ("record --skip 7", {"exact": 1, "skip": 7}),
        ("record --faults", {"probes": 0, "faults": 1}),
        ("record --faults --probes", {"probes": 1, "faults": 1}),
        ("run --backend managed", {"backend": "managed", "ballast": 0}),
        ("run --backend managed --budget 1G", {"ballast": 1}),
        ("run --dry-run --budget 1G", {"backend": "managed", "dry_run": 1, "ballast": 0}),
        ("run --budget 1G --ballast", {"probes": 0, "ballast": 1}),
        ("run --host-budget 1M", {"host_budget_bytes": MIB}),
        ("run --report-memory 1M", {"reported_memory_bytes": MIB}),
        ("run --launches 3", {"launches": 3}),
        ("run --for 5ms", {"launches": 5}),
    ],
)
def test_choices_reach_the_library(call, expected, runs):
    umtune(*call.split(), "--", ACTOR, env={"UMTUNE_FAULTS": 1})
    assert expected.items() <= runs()[0].items()


def test_the_lock_refuses_managed_before_anything_runs(runs):
    lock = {"UMTUNE_NO_MANAGED": 1}
    Path("p").write_text("backend managed")
    for call in ["run --plan p", *(f"{c} --backend managed" for c in ["record", "tune", "sweep"])]:
        done = umtune(*call.split(), "--oversubscribe=50", "--", ACTOR, env=lock, status=1)
        assert "UMTUNE_NO_MANAGED" in done.stderr
    assert not runs()
    umtune("run", "--plan=p", "--dry-run", "--", ACTOR, env=lock)
    umtune("record", "--faults", "--", ACTOR, env=lock)


@pytest.mark.parametrize(
    "names",
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
        ("PMI_RANK", "MPI_LOCALNRANKS"),
        ("SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE"),
    ],
)
def test_ranks_get_their_own_recording_and_a_share_of_the_budget(names, runs):
    job = dict(zip(names, (3, 4), strict=True))
    umtune("record", "-o", "r%r.umt", "--budget=64M", "--", ACTOR, env=job)
    umtune("record", "-o", "a.umt", "--budget=64M", "--ranks-per-gpu=2", "--", ACTOR, env=job)
    assert sorted(os.listdir()) == ["a.3.umt", "r3.umt"]
    assert "--budget" in umtune("run", "--oversubscribe=5", "--", ACTOR, env=job, status=1).stderr
    assert "-- mpirun" in umtune("tune", "--", ACTOR, env=job, status=2).stderr
    assert [run["budget_bytes"] for run in runs()] == [16 * MIB, 32 * MIB]
