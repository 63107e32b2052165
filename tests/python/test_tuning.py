"""Python programs are slow to start, so `tune` runs them only a few times."""

import json

from harness import PUPPET


def test_tune_takes_at_most_four_runs(fake):
    (fake.folder / "python3").symlink_to(PUPPET)
    script = ["alloc cold 8M", "alloc hot 8M", "read k cold", "repeat 3", "read reuse hot", "end"]
    done = fake.umtune("tune", "--json", "--budget=8M", "-o", "plan", "--", "./python3", *script)
    assert "at most 4 runs" in done.stderr and json.loads(done.stdout)["runs"] <= 4
