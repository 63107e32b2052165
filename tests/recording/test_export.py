import csv
import io
import json
from itertools import pairwise

import pytest
from harness import MIB, umtune
from recording.script import EPOCH, PAGE, Script, every_event, imported, picked


@pytest.fixture
def sample(tmp_path):
    return every_event().save(tmp_path / "sample.umt")


def table(path, name, *options):
    text = umtune("export", path, "--format", "csv", "--table", name, *options).stdout
    return list(csv.DictReader(io.StringIO(text), strict=True))


def exported(path, form):
    return json.loads(umtune("export", path, "--format", form).stdout)


def cells(timeline, layer):
    """The first map's amounts by band and period."""
    amounts = enumerate(timeline["maps"][0][layer])
    return {divmod(place, timeline["periods"]): amount for place, amount in amounts if amount}


def test_objects(sample):
    rows = [
        picked(row, "source", "object", "accesses", "faults") for row in table(sample, "objects")
    ]
    assert rows == [("measured", "edges", "480", "2"), ("measured", "main@1", "21", "0")]


def test_pages(sample):
    rows = table(sample, "pages")
    assert len(rows) == 9
    assert picked(rows[4], "launch", "kernel", "object") == ("2", "sweep", "edges")
    assert picked(rows[4], "offset", "read_bytes", "written_bytes") == (str(PAGE), "200", "40")


def test_accesses(sample):
    (row,) = table(sample, "accesses")
    assert picked(row, "launch", "time_ns", "op") == ("3", "250", "write")
    assert picked(row, "object", "offset", "bytes") == ("edges", "128", "64")


def test_faults(sample):
    assert [
        picked(row, "time_ns", "kernel", "kind", "cause") for row in table(sample, "faults")
    ] == [
        ("1100", "sweep", "gpu-fault", "read"),
        ("1200", "sweep", "to-device", "coherence"),
        ("7000", "", "to-host", "eviction"),
    ]


@pytest.mark.parametrize(
    ("name", "cure"), [("pages", "--probes"), ("accesses", "--exact"), ("faults", "--faults")]
)
def test_a_table_that_was_not_recorded_is_refused(tmp_path, name, cure):
    path, output = Script(probes=0).save(tmp_path / "a.umt"), tmp_path / "out.csv"
    assert cure in umtune("export", path, "--table", name, "-o", output, status=1).stderr
    assert not output.exists()


def test_names_stay_text_in_csv(tmp_path):
    names = ["=1+2", "@SUM(A1)", " -2", 'a,"b"', "<script>", "$\\x{$", "größe"]
    script = Script()
    for place, name in enumerate(names):
        script.alloc(name, place * MIB, MIB)
    found = [row["object"] for row in table(script.save(tmp_path / "a.umt"), "objects")]
    assert found == ["'=1+2", "'@SUM(A1)", "' -2", *names[3:]]


def test_the_trace_has_work_in_order_and_closed_phases(tmp_path):
    script = every_event()
    script.event("phase_begin", "cut off")
    events = exported(script.save(tmp_path / "a.umt", complete=False), "perfetto")["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [event["name"] for event in slices] == ["copy", "sweep", "sweep", "sweep", "gemm"]
    assert picked(slices[1], "ts", "dur") == (1, 1)
    assert slices[1]["args"]["working_set_bytes"] == 3 * PAGE
    assert all(a["ts"] + a["dur"] < b["ts"] for a, b in pairwise(slices))
    assert [event["ph"] for event in events if event["ph"] in "BE"] == ["B", "E", "B", "E"]
    live = [event["args"]["bytes"] for event in events if event["ph"] == "C"]
    assert live == [4 * MIB, 6 * MIB, 2 * MIB]


def test_work_stands_where_the_gpu_began_it(tmp_path):
    script = Script()
    script.event("copy", 0x1000, 0x2000, 64, 0, 1000, EPOCH + 7000)
    events = exported(script.save(tmp_path / "a.umt"), "perfetto")["traceEvents"]
    assert [picked(event, "ts", "dur") for event in events if event["ph"] == "X"] == [(7, 1)]


def test_the_timeline_shows_a_sweep_as_a_diagonal(tmp_path):
    rows = "alloc,a,0,96M\nlaunch,k\nread,a,0,96M\nfree,a\nalloc,b,0,1M\nlaunch,k\nread,b,0,4\n"
    timeline = exported(imported(tmp_path, rows), "timeline")["timeline"]
    half = timeline["periods"] // 2
    assert picked(timeline, "clock", "length") == ("launches", 2)
    assert timeline["working_set_bytes"] == [96 * MIB] * half + [PAGE] * half
    assert (timeline["live_bytes"][0], timeline["live_bytes"][-1]) == (96 * MIB, MIB)
    swept = cells(timeline, "accesses")
    assert sum(swept.values()) == pytest.approx(24 * MIB, abs=len(swept))
    assert all(abs(band / timeline["bands"] - period / half) < 0.06 for band, period in swept)


def test_the_timeline_places_migrations_by_their_own_time(sample):
    timeline = exported(sample, "timeline")["timeline"]
    assert timeline["clock"] == "wall"
    assert sum(cells(timeline, "h2d_bytes").values()) == 2 * PAGE
    assert cells(timeline, "evicted_bytes") == {(0, timeline["periods"] * 7000 // 9000): PAGE}
