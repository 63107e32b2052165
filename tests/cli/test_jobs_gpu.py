import json
import shutil
from pathlib import Path

import pytest
from harness import BIN, MIB, TEST_BIN, run, umtune, umtune_json

pytestmark = pytest.mark.gpu

NEIGHBOURS = TEST_BIN / "neighbours"
SHORT = ["--backend=pinned", "--budget=72M", "--confirm=1"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]


@pytest.mark.alone
def test_a_program_that_never_ends_is_tuned():
    tuned = umtune_json("tune", "--for=100ms", *SHORT, "--", NEIGHBOURS, "endless")
    assert tuned["measured"]["same_work"]
    assert "host cold" in tuned["plan"]
    assert "host hot" not in tuned["plan"]


@pytest.mark.alone
def test_objects_of_kernels_without_ptx_are_ranked_by_trials():
    program = [TEST_BIN / "neighbours_without_ptx", "endless"]
    if "no kernel image" in umtune("run", "--launches=5", "--", *program, status=None).stderr:
        pytest.skip("built for another card")
    done = umtune("tune", "--json", "--launches=8", *SHORT, "--", *program)
    assert "real trials" in done.stderr
    plan = json.loads(done.stdout)["plan"]
    assert plan.index("device hot") < plan.index("device cold")


@pytest.mark.skipif(not shutil.which("ompi_info"), reason="needs Open MPI")
def test_two_ranks_share_a_buffer_and_a_budget():
    one_card = ["--ranks-per-gpu=2"]
    run(*MPIRUN, BIN / "umtune", "record", "-o", "r%r.umt", "--", NEIGHBOURS, ".")
    umtune("tune", "--backend=pinned", "--budget=160M", *one_card, "-o", "p", "r0.umt", "r1.umt")
    assert "exported halo" in Path("p").read_text()
    words = ["run", "--plan=p", "--strict", *one_card, "--json-file=%r.json", "--", NEIGHBOURS, "."]
    assert run(*MPIRUN, BIN / "umtune", *words).stdout.count(": 0 mistakes") == 2
    ranks = [json.loads(Path(f"{rank}.json").read_text()) for rank in (0, 1)]
    assert sum(rank["device_peak_bytes"] for rank in ranks) <= 160 * MIB
    assert all(rank["host_peak_bytes"] for rank in ranks)
