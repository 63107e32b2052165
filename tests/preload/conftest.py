import json
from dataclasses import dataclass

import pytest
from harness import MIB, peaks


@dataclass
class Outcome:
    lines: list
    stderr: str
    calls: list
    peak: dict  # of the process that umtune ran, as the driver saw it
    figures: dict

    def host_mib(self):
        """What each `where` step found."""
        return [int(line.split()[2]) / 1024 for line in self.lines if line.endswith("on the host")]


@pytest.fixture
def play(fake):
    """Runs a script under a budget in MiB, which must be kept, with no misuse of the driver."""

    def play(script, *options, budget=8, measures=False, may_fault=False, **more):
        figures = fake.folder / "run.json"
        options += (f"--budget={budget}M",) * bool(budget) + (f"--json-file={figures}",) * measures
        done = fake.umtune("run", *options, script=script, timeout=60, **more)
        calls = fake.calls()
        faults = [call for call in calls if call.startswith(("illegal", "rejected", "capture b"))]
        assert may_fault or not faults
        held = peaks(calls)
        assert not budget or all(row["gpu0"] <= budget * MIB for row in held)
        found = json.loads(figures.read_text()) if measures else {}
        return Outcome(done.stdout.splitlines(), done.stderr, calls, held and held[0], found)

    return play


@pytest.fixture(params=["pinned", "moving"])
def either(request, play):
    """The same, under each back end whose budget is hard."""
    return lambda script, *options, **more: play(
        script, f"--backend={request.param}", *options, **more
    )
