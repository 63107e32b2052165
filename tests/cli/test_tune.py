import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from cli.job import JOB, LAUNCHES, about, figures, job_seconds
from harness import MIB, PUPPET, run, umtune, umtune_json

HALF = ["--oversubscribe=50", "--backend=pinned", "-o", "p"]
BEST_SECONDS = job_seconds("cold")


def seconds_under_plan(*program):
    return figures("--plan=p", "--strict", "--", *program)["seconds"]


def test_a_program_is_tuned_and_confirmed(runs):
    tuned = umtune_json("tune", *HALF, "--keep=a.umt", "--", JOB)
    assert [one.probes for one in runs()][:3] == [0, 1, 0]
    assert tuned["runs"] == len(runs()) <= 5
    assert (tuned["best"]["source"], tuned["measured"]["source"]) == ("predicted", "measured")
    assert tuned["measured"]["seconds"] == about(BEST_SECONDS)
    assert tuned["measured"]["same_work"]
    assert tuned["plan"] == Path("p").read_text()
    assert seconds_under_plan(JOB) == about(BEST_SECONDS)
    assert umtune_json("show", "a.umt")["launches"] == LAUNCHES
    assert umtune_json("show", "a.times.umt")["launches"] == tuned["plain"]["launches"]


def test_a_plans_peak_holds_only_for_its_own_command(runs):
    umtune("tune", *HALF, "--confirm=0", "--", JOB)
    umtune("run", "--plan=p", "--oversubscribe=25", "--", JOB)
    umtune("run", "--plan=p", "--oversubscribe=25", "--", JOB, "another input")
    assert [one.budget for one in runs()[2:]] == [48 * MIB, 0, 48 * MIB]


@pytest.mark.parametrize("backend", ["pinned", "managed"])
def test_a_fresh_plan_leaves_no_object_unnamed(backend):
    umtune("tune", "-o", "p", f"--backend={backend}", "--confirm=0", "--", JOB)
    assert "warning" not in umtune("run", "--plan=p", "--strict", "--", JOB).stderr


def test_it_announces_its_runs_and_sets_measured_beside_predicted():
    done = umtune("tune", *HALF, "--confirm=1", "--", JOB)
    assert "at most 3 times" in done.stderr.splitlines()[0]
    assert all(word in done.stdout for word in ["predicted", "measured", "(kept)"])
    assert "answer" not in done.stdout


def test_base_times_come_from_the_plain_run(runs):
    tuned = umtune_json("tune", "--backend=pinned", "--oversubscribe=0", "--confirm=0", "--", JOB)
    assert tuned["best"]["seconds"] == about(job_seconds())
    assert (len(runs()), tuned["confirmed"]) == (2, [])


def test_a_recording_takes_its_times_from_a_plain_run():
    umtune("record", "-o", "probed.umt", "--", JOB)
    umtune("run", "-o", "plain.umt", "--", JOB)
    tuned = umtune_json("tune", "--backend=pinned", "--times=plain.umt", "probed.umt")
    assert tuned["best"]["seconds"] == about(job_seconds())


def test_every_run_of_an_endless_program_covers_the_same_launches(runs):
    tuned = umtune_json("tune", *HALF, "--for=0.5ms", "--confirm=1", "--", JOB, "endless")
    assert tuned["plain"]["launches"] == tuned["probed"]["launches"] == 15
    assert tuned["measured"]["same_work"]
    assert [one.launches for one in runs()] == [0, 15, 15]


def test_every_run_gets_the_input(runs):
    Path("in").write_text("data")
    umtune("tune", *HALF, "--stdin=in", "--", JOB, "reads")
    with open("in") as file:
        umtune("tune", *HALF, "--", JOB, "reads", stdin=file)
    assert {one.input for one in runs()} == {"data"}


def test_different_work_is_a_warning():
    assert "did different work" in umtune("tune", *HALF, "--", JOB, "fickle").stderr


def test_untraced_objects_are_ranked_by_trials_and_slower_plans_are_stopped():
    done = umtune("tune", "--json", *HALF, "--", JOB, "untraced")
    assert "real trials" in done.stderr
    first, *others = json.loads(done.stdout)["confirmed"]
    assert first["seconds"] == about(BEST_SECONDS)
    assert any(one["stopped"] and one["seconds"] < 2 * BEST_SECONDS for one in others)
    assert seconds_under_plan(JOB, "untraced") == about(BEST_SECONDS)


def test_a_run_without_a_plan_is_among_the_confirming_ones():
    *_, last = umtune_json("tune", *HALF, "--", JOB)["confirmed"]
    assert (last["label"], last["stopped"]) == ("first come, first served", True)


def test_trials_follow_a_wrong_prediction(runs):
    Path("fast").write_text("umtune-machine 1\nread_bytes 1e13\nread_requests 1e12\n")
    done = umtune("tune", "--json", *HALF, "--machine=fast", "--confirm=1", "--", JOB)
    assert "times its prediction" in done.stderr
    tuned = json.loads(done.stdout)
    assert tuned["confirmed"][1]["label"] == "objects ranked by trials"
    assert tuned["runs"] == len(runs()) == 6
    assert seconds_under_plan(JOB) == about(BEST_SECONDS)


def test_an_object_too_small_for_a_trial_stays_on_the_device():
    done = umtune("tune", *HALF, "--confirm=1", "--", JOB, "untraced", "crumb")
    assert re.search(r"device crumb +kept here without a trial", done.stdout)


@pytest.mark.parametrize(("trait", "run_count"), [("interrupts-probes", 2), ("interrupts", 3)])
def test_an_interrupt_keeps_the_best_plan_so_far(trait, run_count, runs):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    umtune("tune", *HALF, "--", JOB, trait, status=130, preexec_fn=as_in_a_terminal)
    assert len(runs()) == run_count
    assert seconds_under_plan(JOB) == about(BEST_SECONDS)


def test_a_failing_program_is_quoted_and_the_older_plan_stays():
    Path("p").write_text("older")
    done = umtune("tune", *HALF, "--", JOB, "fails", status=1)
    assert "my own complaint" in done.stderr
    assert "status 3" in done.stderr
    assert (os.listdir(), Path("p").read_text()) == (["p"], "older")


def test_mistakes_cost_no_run(runs):
    umtune("tune", "-o", "absent/p", "--", JOB, status=1)
    umtune("tune", "--machine=absent", "--", JOB, status=1)
    umtune("tune", "--keep=/dev/null", "--", JOB, status=2)
    umtune("tune", "-o", "-", "--json", "--", JOB, status=2)
    assert not runs()


def test_the_command_to_paste_keeps_the_options_of_the_runs():
    Path("my in").write_text("data")
    done = umtune("tune", *HALF, "--confirm=0", "--stdin=my in", "--report-memory=1G", "--", JOB)
    assert f"run --plan p --report-memory {2**30} --stdin 'my in' -- " in done.stdout


def test_a_recording_is_tuned_for_its_own_kind_of_memory_and_never_overwritten():
    umtune("record", "-o", "a.umt", "--", JOB)
    assert "backend managed" not in umtune("tune", "--oversubscribe=50", "a.umt").stdout
    umtune("record", "-o", "m.umt", "--", PUPPET, "alloc-managed a 8M", "read k a")
    assert "backend managed" in umtune("tune", "--oversubscribe=50", "m.umt").stdout
    assert "would be lost" in umtune("tune", "-o", "a.umt", "a.umt", status=2).stderr
    code = umtune("tune", "--oversubscribe=50", "--emit-code", "a.umt").stdout
    assert code.startswith("/") and "cudaMemAdvise" in code


def test_code_for_a_program_never_runs_unified_memory_unasked(fake):
    assert (
        "cudaMemAdvise"
        in umtune_json("tune", "--oversubscribe=50", "--emit-code", "--", JOB)["code"]
    )
    assert not [call for call in fake.calls() if "anaged" in call]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA toolkit on the PATH")
@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_code_compiles(language):
    script = ["alloc a/*b 8M", "alloc 1-x 32M", "repeat 9", "read k*/ a/*b", "end", "read l 1-x"]
    umtune("record", "-o", "a.umt", "--", PUPPET, *script)
    code = umtune("tune", "--budget=16M", "--emit-code", "a.umt").stdout
    assert "cudaError_t place_1_x(" in code
    Path("plan.h").write_text(code)
    flags = "-Xcompiler=-Wall,-Wextra,-Werror"
    Path(f"use.{'c' if language == 'c' else 'cpp'}").write_text('#include "plan.h"\n')
    run("nvcc", flags, "-c", *Path().glob("use.*"))


def test_run_moves_data_by_default_and_runs_the_program_once(runs):
    made = figures("--budget=32M", "--", JOB, backend=())
    assert (made["backend"], len(runs())) == ("moving", 1)
    assert made["device_peak_bytes"] <= 32 * MIB and made["elapsed_seconds"] > 0


def test_without_a_back_end_the_faster_of_both_is_kept():
    tuned = umtune_json("tune", "--oversubscribe=50", "--", JOB)
    assert {one["backend"] for one in tuned["confirmed"]} == {"moving", "pinned"}
    whole = [one for one in tuned["confirmed"] if not one["stopped"]]
    assert tuned["measured"] == min(whole, key=lambda one: one["elapsed_seconds"])
    assert f"backend {tuned['measured']['backend']}" in tuned["plan"]
    assert tuned["best"]["backend"] == tuned["measured"]["backend"]
