import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from cli.job import JOB, LAUNCHES, about, figures, job_seconds
from harness import BIN, MIB, PRELOAD, umtune, umtune_json


def test_streams_and_status_pass_through():
    done = umtune("run", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="in", status=7)
    assert done.stdout == "in"
    assert done.stderr.startswith("oops\n")


def test_a_failure_of_the_silent_first_run_passes_through():
    done = umtune("run", "--oversubscribe=50", "--", JOB, "fails", status=3)
    assert "my own complaint" in done.stderr


def test_death_by_a_signal_passes_through():
    umtune("record", "--", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


@pytest.mark.parametrize("name", ["TERM", "INT", "USR1", "XCPU", "URG"])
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


def test_a_hangup_reaches_the_program_of_a_session_leader():
    """As under `ssh -t` or tmux."""
    keyboard, terminal = os.openpty()
    script = "trap 'exit 9' HUP; echo ready; while :; do sleep 0.02; done"
    command = ["setsid", "--ctty", BIN / "umtune", "run", "--timeout=20s", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.close(terminal), os.close(keyboard)
        assert process.wait() == 9


def test_a_daemon_keeps_its_plan_and_its_recording(tmp_path):
    os.mkfifo("go"), os.mkfifo("done")
    script = f"(cat go; {JOB}; echo >done) >log 2>&1 &"
    done = umtune("record", "--policy=hot=host", "--", "sh", "-c", script, timeout=60)
    assert "left processes running" in done.stderr
    Path("go").write_text(""), Path("done").read_text()
    assert umtune_json("show", "umtune.umt")["device_peak_bytes"] == 32 * MIB
    while any((tmp_path / "scratch").iterdir()):
        time.sleep(0.02)


def test_the_library_may_lie_in_a_folder_of_any_name():
    folder = Path("it's a:$LIB")
    folder.mkdir()
    variables = {"UMTUNE_PRELOAD": shutil.copy(PRELOAD, folder), "LD_PRELOAD": "libz.so.1"}
    script = f"grep -q libz.so /proc/self/maps && {JOB}"
    assert figures("--", "sh", "-c", script, env=variables)["launches"] == LAUNCHES


def test_a_timeout_ends_the_programs_children_and_keeps_the_recording():
    script = f"(sleep 100 & echo $! > orphan); {JOB} hangs; true"
    words = ["--timeout=2s", "--policy=*=host", "-o", "a.umt", "--", "sh", "-c", script]
    assert figures(*words, command="record", status=124, timeout=60)["timed_out"]
    shown = umtune_json("show", "a.umt")
    assert (shown["complete"], shown["launches"]) == (False, LAUNCHES)
    state = Path(f"/proc/{Path('orphan').read_text().strip()}/stat")
    assert not state.exists() or ") Z" in state.read_text()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["--", "./absent"], "check the path"),
        (["--", "here"], "write ./here"),
        (["--", "./here"], "chmod +x"),
        (["--", "A=1", "true"], "`env`"),
        (["--stdin", ".", "--", "true"], "name a file"),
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


def test_a_script_without_its_interpreter_is_not_called_missing():
    Path("script").write_bytes(b"#!/bin/sh\r\n")
    Path("script").chmod(0o755)
    assert "#! line" in umtune("run", "--", "./script", status=1).stderr


def test_a_budget_without_a_unit_gets_a_warning():
    assert "is in bytes" in umtune("run", "--budget=16000", "--", JOB).stderr


@pytest.mark.parametrize("program", ["true", "./absent"])
def test_an_older_recording_outlives_a_run_that_made_none(program):
    Path("a.umt").write_text("older")
    done = umtune("record", "-o", "a.umt", "--", program, status=None)
    assert done.returncode or "older a.umt stays" in done.stderr
    assert os.listdir() == ["a.umt"]
    assert Path("a.umt").read_text() == "older"


def test_each_process_gets_a_recording_and_older_ones_are_not_counted():
    Path("a.umt").write_text("older")
    script = f"cd /; {JOB}; {JOB}"
    for _ in range(2):
        made = figures("-o", "a.umt", "--", "sh", "-c", script, command="record")
        assert (len(made["recordings"]), made["launches"]) == (2, 2 * LAUNCHES)
    assert not list(Path().glob("*.old"))


def test_oversubscription_finds_the_peak_unseen(runs):
    done = umtune("run", "--backend=pinned", "--json-file=f.json", "--oversubscribe=25", "--", JOB)
    assert done.stdout == "answer\n"
    assert [run.budget for run in runs()] == [0, 48 * MIB]
    result = json.loads(Path("f.json").read_text())
    assert result["source"] == "measured"
    assert result["device_peak_bytes"] == result["budget_bytes"] == 48 * MIB
    assert result["seconds"] == about((job_seconds() + job_seconds("hot")) / 2)


def test_a_plans_peak_saves_that_run_and_is_checked(runs):
    Path("p").write_text("peak 16M\nhost *")
    done = umtune("run", "--plan=p", "--oversubscribe=50", "--", JOB)
    assert [run.budget for run in runs()] == [8 * MIB]
    assert "give --budget" in done.stderr


def test_a_typed_device_rule_is_set_aside_before_its_object_exists():
    result = figures("--budget=32M", "--policy=hot=device", "--", JOB)
    assert result["seconds"] == about(job_seconds("cold"))


def test_typed_rules_outrank_the_plan():
    Path("p").write_text("host *")
    assert figures("--plan=p", "--policy=group:hash=none", "--", JOB)["host_peak_bytes"] == 32 * MIB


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
    assert warning in umtune("run", "--plan=p", "--", JOB).stderr
    assert warning in umtune("run", "--plan=p", "--strict", "--", JOB, status=1).stderr


def test_a_configuration_needs_one_of_its_groups():
    assert "warning" not in umtune("run", "--config=adv6", "--", JOB).stderr
    assert "all empty" in umtune("run", "--config=adv4", "--", JOB, status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\nh*\tcommunity\r\n",
        "h*, community",
        '"h*";"community"',
        "f<a, b> x\nh*,community",
        "sep=;\nh*;community;\n;;\n",
    ],
)
def test_groups_read_as_editors_and_spreadsheets_save_them(text):
    Path("g").write_text(text)
    assert figures("--config=adv4", "--groups=g", "--", JOB)["host_peak_bytes"] == 32 * MIB


def test_groups_with_swapped_columns_get_a_warning():
    Path("g").write_text("community,h*")
    for call in [["record", "--", JOB], ["show", "umtune.umt"], ["predict", "umtune.umt"]]:
        assert "no line of g matches" in umtune(call[0], "--groups=g", *call[1:]).stderr


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("record", {"probes": True, "backend": "pinned", "stopped": False}),
        ("record --faults", {"probes": False}),
        ("record --faults --probes", {"probes": True}),
        ("run --backend managed", {"backend": "managed", "ballast_bytes": 0}),
        ("run --backend managed --budget 64M", {"ballast_bytes": 960 * MIB}),
        ("run --dry-run --budget 64M", {"dry_run": True, "ballast_bytes": 0}),
        ("run --budget 64M --ballast", {"ballast_bytes": 928 * MIB}),
        ("run --launches 3", {"launches": 3, "stopped": True, "complete": True}),
        ("record --launches 3", {"launches": 3, "stopped": True, "complete": True}),
        ("run --for 0.16ms", {"launches": 5, "fitting_budget_bytes": 64 * MIB}),
    ],
)
def test_choices_reach_the_library(call, expected):
    command, *words = call.split()
    made = figures(*words, "--", JOB, command=command)
    assert {key: made[key] for key in expected} == expected


@pytest.mark.parametrize("skip", [0, 9])
def test_any_skip_means_exact(skip):
    umtune("record", f"--skip={skip}", "--launches=1", "--", JOB, "size=1M")
    assert umtune_json("show", "umtune.umt")["probes"] == "exact"


@pytest.mark.parametrize(
    "call",
    [
        "record --plan f -o ./f -- true",
        "run --groups f --json-file f -- true",
        "record -o f -- ./f",
        "run --json-file f -- true f",
        "tune -o f -- true --input=f",
        "tune --stdin f --keep f -- true",
        "tune --machine f -o f a.umt",
        "tune --times f -o f a.umt",
        "export --groups f -o f a.umt",
    ],
)
def test_an_output_never_replaces_an_input(call):
    Path("f").write_text("host a")
    assert "would be lost" in umtune(*call.split(), status=2).stderr
    assert Path("f").read_text() == "host a"


def test_settings_of_an_outer_call_are_not_inherited():
    assert figures("--", JOB, env={"UMTUNE_STOP_LAUNCHES": 1})["launches"] == LAUNCHES


def test_no_managed_mode_refuses_before_anything_runs(runs):
    no_managed = {"UMTUNE_NO_MANAGED": 1}
    Path("p").write_text("backend managed")
    for call in ["run --plan p", *(f"{c} --backend managed" for c in ["record", "tune", "sweep"])]:
        done = umtune(*call.split(), "--oversubscribe=50", "--", JOB, env=no_managed, status=1)
        assert "UMTUNE_NO_MANAGED" in done.stderr
    assert not runs()
    umtune("run", "--plan=p", "--dry-run", "--", JOB, env=no_managed)
    umtune("record", "--faults", "--", JOB, env=no_managed)
