import json
import os
import signal
from pathlib import Path

import pytest
from harness import MIB, TEST_BIN, umtune, umtune_json

ACTOR = TEST_BIN / "actor"
HALF = ["--oversubscribe=50", "-o", "p"]
BEST_SECONDS = 20 * (1e-3 + 32 * MIB / 1e10)  # `cold` on the host


def seconds_under_plan(*program):
    umtune("run", "--plan=p", "--strict", "--json-file=f.json", "--", *program)
    return json.loads(Path("f.json").read_text())["seconds"]


def test_a_program_is_tuned_and_confirmed(runs):
    tuned = umtune_json("tune", *HALF, "--keep=a.umt", "--", ACTOR)
    assert [run["probes"] for run in runs()][:3] == [0, 1, 0]
    assert tuned["runs"] == len(runs()) <= 5
    assert (tuned["best"]["source"], tuned["measured"]["source"]) == ("predicted", "measured")
    assert tuned["measured"]["seconds"] == pytest.approx(BEST_SECONDS)
    assert tuned["measured"]["same_work"]
    assert tuned["plan"] == Path("p").read_text()
    assert seconds_under_plan(ACTOR) == pytest.approx(BEST_SECONDS)
    assert umtune_json("show", "a.umt")["launches"] == 20


def test_a_plans_peak_holds_only_for_its_own_command(runs):
    umtune("tune", *HALF, "--confirm=0", "--", ACTOR)
    umtune("run", "--plan=p", "--oversubscribe=25", "--", ACTOR)
    umtune("run", "--plan=p", "--oversubscribe=25", "--", ACTOR, "another input")
    assert [run["budget_bytes"] for run in runs()[2:]] == [48 * MIB, 0, 48 * MIB]


@pytest.mark.parametrize("backend", ["pinned", "managed"])
def test_a_fresh_plan_leaves_no_object_unnamed(backend):
    umtune("tune", "-o", "p", f"--backend={backend}", "--confirm=0", "--", ACTOR)
    assert "warning" not in umtune("run", "--plan=p", "--strict", "--", ACTOR).stderr


def test_it_announces_its_runs_and_sets_measured_beside_predicted():
    done = umtune("tune", *HALF, "--confirm=1", "--", ACTOR)
    assert "at most 3 times" in done.stderr.splitlines()[0]
    assert all(word in done.stdout for word in ["predicted", "measured", "(kept)"])
    assert "the answer" not in done.stdout


def test_base_times_come_from_the_plain_run(runs):
    tuned = umtune_json("tune", "--oversubscribe=0", "--confirm=0", "--", ACTOR)
    assert tuned["best"]["seconds"] == pytest.approx(20e-3, rel=0.05)
    assert (len(runs()), tuned["confirmed"]) == (2, [])


def test_a_recording_takes_its_times_from_a_plain_run():
    umtune("record", "-o", "probed.umt", "--", ACTOR)
    umtune("run", "-o", "plain.umt", "--", ACTOR)
    tuned = umtune_json("tune", "--backend=pinned", "--times=plain.umt", "probed.umt")
    assert tuned["best"]["seconds"] == pytest.approx(20e-3, rel=0.05)


def test_every_run_of_an_endless_program_covers_the_same_launches(runs):
    umtune("tune", *HALF, "--for=7ms", "--confirm=1", "--", ACTOR, "endless")
    assert [run["launches"] for run in runs()] == [7, 7, 7]


def test_every_run_gets_the_input(runs):
    Path("in").write_text("data")
    umtune("tune", *HALF, "--stdin=in", "--", ACTOR, "reads")
    with open("in") as file:
        umtune("tune", *HALF, "--", ACTOR, "reads", stdin=file)
    assert {run["input"] for run in runs()} == {"data"}


def test_different_work_is_a_warning():
    assert "did different work" in umtune("tune", *HALF, "--", ACTOR, "fickle").stderr


def test_untraced_objects_are_ranked_by_trials_and_slower_plans_are_stopped():
    done = umtune("tune", "--json", *HALF, "--", ACTOR, "untraced")
    assert "real trials" in done.stderr
    first, *others = json.loads(done.stdout)["confirmed"]
    assert first["seconds"] == pytest.approx(BEST_SECONDS)
    assert any(run["stopped"] and run["seconds"] < 2 * BEST_SECONDS for run in others)
    assert seconds_under_plan(ACTOR, "untraced") == pytest.approx(BEST_SECONDS)


def test_an_interrupt_keeps_the_best_plan_so_far(runs):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    umtune("tune", *HALF, "--", ACTOR, "interrupts", status=130, preexec_fn=as_in_a_terminal)
    assert len(runs()) == 3
    assert seconds_under_plan(ACTOR) == pytest.approx(BEST_SECONDS)


def test_a_failing_program_is_quoted_and_the_older_plan_stays():
    Path("p").write_text("older")
    done = umtune("tune", *HALF, "--", ACTOR, "fails", status=1)
    assert "my own complaint" in done.stderr
    assert "status 3" in done.stderr
    assert (os.listdir(), Path("p").read_text()) == (["p"], "older")


def test_mistakes_cost_no_run(runs):
    umtune("tune", "-o", "absent/p", "--", ACTOR, status=1)
    umtune("tune", "--machine=absent", "--", ACTOR, status=1)
    assert not runs()


def test_a_job_is_tuned_as_one(runs):
    job = ["sh", "-c", f"for r in 1 0; do PMI_RANK=$r MPI_LOCALNRANKS=2 {ACTOR}; done"]
    tuned = umtune_json("tune", *HALF, "--confirm=1", "--", *job)
    assert tuned["best"]["budget_bytes"] == 64 * MIB
    assert runs()[-1]["budget_bytes"] == 32 * MIB
    assert seconds_under_plan(*job) == pytest.approx(2 * BEST_SECONDS)


def test_a_recording_is_tuned_for_unified_memory_and_never_overwritten():
    umtune("record", "-o", "a.umt", "--", ACTOR)
    assert "backend managed" in umtune("tune", "--oversubscribe=50", "a.umt").stdout
    assert "would be lost" in umtune("tune", "-o", "a.umt", "a.umt", status=2).stderr
    code = umtune("tune", "--oversubscribe=50", "--emit-code", "a.umt").stdout
    assert code.startswith("/") and "cudaMemAdvise" in code


def test_code_for_a_program_never_runs_unified_memory_unasked(runs):
    assert "cudaMemAdvise" in umtune_json("tune", *HALF, "--emit-code", "--", ACTOR)["code"]
    assert {run["backend"] for run in runs()} == {"pinned"}
