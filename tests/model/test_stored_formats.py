"""Files that the first release wrote open whole. Its `predict` gave the figures here."""

from pathlib import Path

import pytest
from harness import umtune_json
from model.cases import predict

TESTS = Path(__file__).parents[1]
RECORDING = TESTS / "model/recordings/triad-192.umt"
EXAMPLE = TESTS.parent / "examples/louvain.umt"


def test_a_recording():
    shown = umtune_json("show", RECORDING)
    assert shown["complete"]
    assert (shown["launches"], shown["peak_bytes"], shown["totals"]["accesses"]) == (
        2,
        201326592,
        50344448,
    )


@pytest.mark.parametrize(
    ("backend", "budget_mib", "remote_bytes"),
    [("pinned", 130, 705_698_304), ("managed", 182, 626_879_744)],
)
def test_a_plan(backend, budget_mib, remote_bytes):
    result = predict(EXAMPLE, "--plan", TESTS / f"plans/format1-{backend}.plan")
    assert (result["backend"], result["budget_bytes"]) == (backend, budget_mib << 20)
    assert result["totals"]["remote_bytes"] == remote_bytes


@pytest.mark.parametrize("backend", ["pinned", "managed", "moving"])
def test_a_machine_profile(backend):
    """It holds the figures of pcie5, and a file's defaults are those of pcie4."""
    stored, built_in = (
        predict(EXAMPLE, "--backend", backend, "--oversubscribe", 50, "--machine", machine)
        for machine in (TESTS / "model/format1.machine", "pcie5")
    )
    assert stored["seconds"] == pytest.approx(built_in["seconds"], rel=1e-3)
