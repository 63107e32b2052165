"""CUDA's promises hold under a budget. tests/preload has those that the fake driver can show."""

import json

import pytest
from harness import MIB, TEST_BIN, by_name, run, umtune, umtune_json

pytestmark = pytest.mark.gpu

PROMISES, BUDGET = TEST_BIN / "promises", 64 * MIB
CASES = ["retargeted_graph", "shared_buffers", "exported_handle", "pool_across_reset"]
CASES += ["beside_a_resident_kernel"]


def measure(folder, case, *options):
    words = [f"--budget={BUDGET}", "--json-file=run.json", *options]
    done = umtune("run", *words, "--", PROMISES, case, cwd=folder, timeout=60)
    figures = json.loads((folder / "run.json").read_text())
    assert figures["device_peak_bytes"] <= BUDGET and figures["host_peak_bytes"]
    return done, figures


@pytest.mark.parametrize("case", CASES)
def test_the_driver_itself_keeps_the_promise(case):
    run(PROMISES, case, timeout=60)


@pytest.mark.parametrize("backend", ["pinned", "moving"])
@pytest.mark.parametrize("case", CASES)
def test_it_is_kept_under_a_budget(tmp_path, case, backend):
    measure(tmp_path, case, f"--backend={backend}")


def test_a_graphs_memory_counts_until_it_ends_and_then_leaves_the_card(tmp_path):
    done, figures = measure(tmp_path, "graph_memory", "-o", "run.umt")
    assert (done.stdout.split(), figures["peak_bytes"]) == (["0", "0"], 2 * BUDGET)
    own = by_name(umtune_json("show", tmp_path / "run.umt")["objects"])["own"]
    assert (own["allocations"], own["bytes"]) == (2, BUDGET // 2)


@pytest.mark.alone
def test_data_move_within_a_budget_that_ballast_enforces(tmp_path):
    done, figures = measure(tmp_path, "taking_turns", "--ballast")
    assert figures["ballast_bytes"] and min(figures["h2d_bytes"], figures["d2h_bytes"]) > BUDGET
    assert "less memory free than the budget" not in done.stderr
