"""Elapsed time sees overlap and stalls, which a sum of durations does not."""

import pytest
from harness import umtune_json
from recording.script import EPOCH, Script

MS = 10**6


@pytest.mark.parametrize(
    ("work", "elapsed_ms"),
    [
        # Each is (submitted, stream, began or None, duration), in ms.
        pytest.param([(0, 0, None, 4), (1, 0, None, 4)], 8, id="one stream"),
        pytest.param([(0, 0, None, 4), (1, 1, None, 4)], 5, id="two streams overlap"),
        pytest.param([(0, 0, None, 4), (100, 0, None, 4)], 8, id="the CPU's time is left out"),
        pytest.param([(0, 0, 0, 4), (1, 1, 4, 4)], 8, id="one stream waits for the other"),
        pytest.param([(0, 0, 3, 4)], 7, id="work that waits is outstanding"),
        pytest.param([(9, 0, 5, 4), (9, 1, 9, 2)], 6, id="a call that waited for its work"),
    ],
)
def test_elapsed_time_is_the_union_of_the_work(tmp_path, work, elapsed_ms):
    script = Script(probes=0)
    for submitted, stream, began, duration in work:
        script.now = submitted * MS
        start = 0 if began is None else EPOCH + began * MS
        script.event("copy", 0x1000, 0x2000, 64, stream, duration * MS, start)
    shown = umtune_json("show", script.save(tmp_path / "run.umt"))
    assert shown["elapsed_seconds"] == pytest.approx(elapsed_ms / 1000)


def test_the_end_gives_moves_and_held_time(tmp_path):
    script = Script(probes=0)
    script.launch("step", ns=2 * MS)
    script.event("end", 0, 0, 0, 0, False, 300, 200, 5 * MS)
    shown = umtune_json("show", script.save(tmp_path / "run.umt", complete=False))
    assert shown["elapsed_seconds"] == pytest.approx(0.007)
    assert (shown["moved_in_bytes"], shown["moved_out_bytes"]) == (300, 200)
