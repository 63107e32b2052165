"""Nothing of the user's is lost or stale: files, and commands to paste."""

import os
import resource
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from cli.job import JOB, LAUNCHES, figures
from harness import BIN, MIB, PUPPET, umtune, umtune_json

HALF = ["--oversubscribe=50", "--backend=pinned", "-o", "p"]
WRITER = f'exec {PUPPET} "alloc cold 64M" "alloc hot 64M" "repeat 100" "read k hot" "sleep 1" '
WRITER += '"say step" end >result'


def record(path, *program, **options):
    return umtune("record", "-o", path, "--", *(program or [JOB]), **options)


@pytest.mark.parametrize("words", [[], ["--confirm=2"]])
def test_the_last_run_of_tune_is_whole(words):
    tuned = umtune_json("tune", *HALF, *words, "--", "sh", "-c", WRITER)
    assert any(one["stopped"] for one in tuned["confirmed"])
    assert Path("result").read_text() == "step\n" * 100


def test_a_run_that_does_less_work_cannot_win():
    script = f"grep -q '^[hd]' $UMTUNE_PLAN && exec {JOB} size=1M; exec {JOB}"
    tuned = umtune_json("tune", *HALF, "--", "sh", "-c", script)
    first = tuned["confirmed"][0]
    assert not first["same_work"] and tuned["measured"]["same_work"]
    assert first["elapsed_seconds"] < tuned["measured"]["elapsed_seconds"]


def test_a_python_program_is_run_four_times():
    Path("python3").symlink_to(PUPPET)
    script = ["alloc cold 32M", "alloc hot 32M", "repeat 9", "read k hot", "end"]
    untraced = {"FAKE_QUIRKS": "probes-fail-to-compile"}
    tuned = umtune_json("tune", *HALF, "--", "./python3", *script, env=untraced)
    assert tuned["runs"] == 4 and not any(one["stopped"] for one in tuned["confirmed"])


def test_a_failed_run_lies_beside_the_good_recording_until_one_succeeds():
    record("a.umt")
    good = Path("a.umt").read_bytes()
    assert "older a.umt stays" in record("a.umt", JOB, "fails", status=3).stderr
    assert Path("a.umt").read_bytes() == good
    assert "a.umt.partial" in umtune("show", "a.umt").stderr
    assert umtune_json("show", "a.umt.partial")["launches"] == LAUNCHES
    record("a.umt", JOB, "size=4M")
    assert os.listdir() == ["a.umt"]
    assert umtune_json("show", "a.umt")["peak_bytes"] == 8 * MIB


@pytest.mark.parametrize("condition", ["true", '[ -n "$UMTUNE_PROBES" ]'])
def test_a_failed_tune_replaces_neither_kept_recording(condition):
    for name in ("a.umt", "a.times.umt"):
        Path(name).write_text("older")
    script = f"{JOB}; ! {condition}"
    umtune("tune", "--keep=a.umt", "--", "sh", "-c", script, status=1)
    assert [path.read_text() for path in Path().iterdir()] == ["older", "older"]


def test_two_runs_cannot_share_a_recording_and_a_killed_one_harms_nothing():
    record("a.umt")
    good = Path("a.umt").read_bytes()
    command = [BIN / "umtune", "record", "-o", "a.umt", "--", "sh", "-c", f"{JOB}; echo; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, env=os.environ | {"TMPDIR": "."}) as first:
        first.stdout.readline(), first.stdout.readline()
        assert "another run" in record("a.umt", status=1).stderr
        first.send_signal(signal.SIGKILL)
    assert Path("a.umt").read_bytes() == good
    assert "a.umt.partial" in umtune("show", "a.umt").stderr
    record("a.umt")
    assert [path.name for path in Path().glob("a.*")] == ["a.umt"]


def test_the_further_processes_of_a_replaced_recording_go_with_it():
    record("a.umt", "sh", "-c", f"{JOB}; {JOB}")
    (earlier,) = Path().glob("a.*.umt")
    Path("a.umt").rename("kept.umt")
    record("a.umt", "sh", "-c", f"{JOB}; {JOB}")
    record("a.umt")
    assert set(os.listdir()) == {"a.umt", "kept.umt", earlier.name}


def test_another_commands_file_is_not_taken_for_a_process_of_this_run():
    record("other.umt")
    made = figures("-o", "a.umt", "--", "sh", "-c", f"cp other.umt a.1.umt; {JOB}")
    assert made["processes"] == 1


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (["export", "a.umt"], ["export", "absent.umt"]),
        (["record", "--", JOB], ["record", "--", JOB, "fails"]),
        (["tune", "a.umt"], ["tune", "absent.umt"]),
        (["report", "a.umt"], ["report", "absent.umt"]),
    ],
)
def test_an_output_keeps_its_link_and_its_permissions(good, bad):
    record("a.umt")
    real = Path("real")
    real.write_text("precious")
    real.chmod(0o600)
    Path("link").symlink_to("real")
    assert umtune(bad[0], "-o", "link", *bad[1:], status=None).returncode
    assert real.read_text() == "precious"
    umtune(good[0], "-o", "link", *good[1:])
    assert Path("link").is_symlink() and real.read_bytes() != b"precious"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "call",
    ["tune --keep f -o ./f", "tune --keep f.umt -o f.times.umt", "record -o f --json-file f"],
)
def test_two_outputs_never_share_a_file(call):
    assert "two outputs" in umtune(*call.split(), "--", JOB, status=2).stderr


def test_the_longest_name_of_a_recording_can_be_recorded_to_again():
    longest = "a" * 231 + ".umt"
    for _ in range(2):
        assert "warning" not in record(longest).stderr
    assert "at most 235 bytes" in record(f"a{longest}", status=1).stderr


def test_an_output_never_replaces_standard_input():
    Path("log").write_text("op,object,offset,bytes\nalloc,a,0,4096\n")
    with open("log") as log:
        assert "would be lost" in umtune("import", "-", "-o", "log", stdin=log, status=2).stderr


@pytest.mark.parametrize("call", ["tune --oversubscribe=50 -o p", "record -o a.umt"])
def test_a_lack_of_room_is_a_failure_with_its_cause(call):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    script = ["alloc a 1M", "repeat 8000", "read k a", "end", "alloc b 256M"]
    words = [*call.split(), "--", PUPPET, *script]
    done = umtune(*words, status=1, preexec_fn=limit, env={"FAKE_LOG": "/dev/null"})
    assert "ulimit -f" in done.stderr and "LD_PRELOAD" not in done.stderr
    assert not Path("p").exists()


def test_a_cut_recording_becomes_a_plan_only_on_request():
    record("a.umt", PUPPET, "alloc a 8M", "repeat 20000", "read k a", "end", "alloc b 64M")
    os.truncate("a.umt", Path("a.umt").stat().st_size * 3 // 4)
    assert "incomplete" in umtune("tune", *HALF, "a.umt", status=1).stderr
    assert not Path("p").exists()
    umtune("tune", *HALF, "--allow-incomplete", "a.umt")
    swept = umtune("sweep", "--configs=base", "--oversubscribe=50", "a.umt")
    assert "incomplete" in swept.stderr and "incomplete" in Path("sweep/tables.md").read_text()


@pytest.mark.parametrize("other", [[JOB, "size=8M"], [PUPPET, "alloc a 64M", "read k a"]])
def test_the_times_of_other_work_are_refused(other):
    record("a.umt")
    umtune("run", "-o", "t.umt", "--", *other)
    assert "same work" in umtune("predict", "--times=t.umt", "a.umt", status=1).stderr


def test_the_times_of_a_whole_run_serve_its_first_part():
    umtune("record", "-o", "a.umt", "--launches=9", "--", JOB)
    umtune("run", "-o", "t.umt", "--", JOB)
    assert umtune_json("predict", "--times=t.umt", "a.umt")["seconds"] > 0


def test_commands_to_paste_are_quoted():
    program = [str(JOB), "a;b", "it's", ""]
    words = ["--oversubscribe", "50%", "--confirm=0", "--keep=./-d.umt", "-o", "my plan;x"]
    line = umtune("tune", *words, "--", *program).stdout.partition("Apply it with: ")[2]
    assert shlex.split(line) == ["umtune", "run", "--plan", "my plan;x", "--", *program]
    assert shlex.split(umtune_json("show", "--", "-d.umt")["command"])[1] == "alloc cold 32M csr"
    umtune("report", "--", "-d.umt")
    assert "./-d.umt" in Path("report.html").read_text()


def test_a_groups_line_with_a_third_column_gets_a_warning():
    record("a.umt")
    Path("g").write_text("hot,hash\ncold,csr,my remark")
    for command in ("show", "export", "predict"):
        assert "two columns" in umtune(command, "--groups=g", "a.umt").stderr


@pytest.mark.parametrize(
    ("older", "warning"), [(["size=4M"], "another command"), ([], "at the same time")]
)
def test_ranks_of_different_jobs_get_a_warning(older, warning):
    for rank, traits in [(1, older), (0, [])]:
        record("r%r.umt", JOB, *traits, env={"PMI_RANK": rank, "MPI_LOCALNRANKS": 2})
    assert warning in umtune("show", "r0.umt", "r1.umt").stderr


def test_the_peak_is_the_same_in_every_command():
    ran = figures("-o", "a.umt", "--", JOB, "size=5M", command="record")
    shown, predicted = (umtune_json(command, "a.umt") for command in ("show", "predict"))
    tuned = umtune_json("tune", "a.umt")["best"]
    assert {one["peak_bytes"] for one in (ran, shown, predicted, tuned)} == {10 * MIB}
    assert {one["fitting_budget_bytes"] for one in (ran, predicted, tuned)} == {12 * MIB}
