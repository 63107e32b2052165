"""Recordings of known_traffic.cu, against the traffic that it has by construction."""

import csv
import io

import pytest
from harness import MIB, TEST_BIN, by_name, umtune, umtune_json

pytestmark = pytest.mark.gpu

PAGE, ARRAY, GUARDED = 65536, 8 * MIB, 4 * (16384 + 5)
WHOLE = range(ARRAY // PAGE)
CASES = ["sweep", "stride", "gather", "atomics", "guarded", "streams", "graph"]
# object: pages, bytes read, bytes written, atomics. An atomic reads and writes.
TRAFFIC = {
    "sweep.in": (WHOLE, ARRAY, 0, 0),
    "sweep.out": (WHOLE, 0, ARRAY, 0),
    "stride.out": (WHOLE[::2], 0, 4 * len(WHOLE[::2]), 0),
    "gather.table": (WHOLE[: len(WHOLE) // 2], ARRAY, 0, 0),
    "gather.out": (WHOLE, 0, ARRAY, 0),
    "atomics.bins": (range(1), ARRAY, ARRAY, ARRAY // 4),
    "guarded.in": (range(2), GUARDED, 0, 0),
    "guarded.out": (range(2), 0, GUARDED, 0),
    "streams.left": (WHOLE, 4 * ARRAY, 4 * ARRAY, 0),
    "streams.right": (WHOLE, 4 * ARRAY, 4 * ARRAY, 0),
    "graph.ping": (WHOLE, 3 * ARRAY, 3 * ARRAY, 0),
    "graph.pong": (WHOLE, 3 * ARRAY, 3 * ARRAY, 0),
}


@pytest.mark.parametrize(
    ("options", "tolerance"), [(["--exact"], 0), ([], 0.05), (["--budget=16M"], 0.05)], ids=str
)
def test_pages_are_exact_and_counts_are_close(tmp_path, options, tolerance):
    recording = tmp_path / "known.umt"
    umtune("record", *options, "-o", recording, "--", TEST_BIN / "known_traffic", *CASES)
    shown = umtune_json("show", recording)
    assert (shown["complete"], shown["launches"], shown["traced_share"]) == (True, 19, 1)
    rows = list(csv.DictReader(io.StringIO(umtune("export", recording, "--table=pages").stdout)))
    objects = by_name(shown["objects"])
    for name, (pages, *expected) in TRAFFIC.items():
        found = {int(row["offset"]) // PAGE for row in rows if row["object"] == name}
        assert found == set(pages), name
        counts = [objects[name][key] for key in ("read_bytes", "written_bytes", "atomics")]
        assert counts == pytest.approx(expected, rel=tolerance, abs=0), name
