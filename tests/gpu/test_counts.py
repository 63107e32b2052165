"""Recordings of known_traffic.cu, against the traffic that it has by construction."""

import csv
import io
import json
from pathlib import Path

import pytest
from harness import BIN, MIB, ROOT, TEST_BIN, by_name, run, umtune, umtune_json

pytestmark = pytest.mark.gpu

SOURCE = Path(__file__).parent / "known_traffic.cu"
PAGE, ARRAY, GUARDED = 65536, 8 * MIB, 4 * (16384 + 5)
WHOLE = range(ARRAY // PAGE)
CASES = ["sweep", "stride", "gather", "atomics", "guarded", "streams", "graph", "wander"]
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
    "wander.out": (WHOLE, 0, ARRAY, 0),
}


def check_recording(folder, program, options, tolerance):
    recording = folder / "known.umt"
    umtune("record", *options, "-o", recording, "--", program, *CASES)
    shown = umtune_json("show", recording)
    assert (shown["complete"], shown["launches"], shown["traced_share"]) == (True, 23, 1)
    rows = list(csv.DictReader(io.StringIO(umtune("export", recording, "--table=pages").stdout)))
    objects = by_name(shown["objects"])
    for name, (pages, *expected) in TRAFFIC.items():
        found = {int(row["offset"]) // PAGE for row in rows if row["object"] == name}
        assert found == set(pages), name
        counts = [objects[name][key] for key in ("read_bytes", "written_bytes", "atomics")]
        assert counts == pytest.approx(expected, rel=tolerance, abs=0), name


def record(folder, *cases):
    done = umtune("record", "-o", folder / "run.umt", "--", TEST_BIN / "known_traffic", *cases)
    return done, umtune_json("show", folder / "run.umt")


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [(["--exact"], 0), ([], 0.05), (["--every-launch"], 0.05), (["--budget=16M"], 0.05)],
    ids=str,
)
def test_pages_are_exact_and_counts_are_close(tmp_path, options, tolerance):
    check_recording(tmp_path, TEST_BIN / "known_traffic", options, tolerance)


def test_probes_added_at_build_time_count_the_same(tmp_path):
    program = tmp_path / "built"
    includes = (f"-I{ROOT}", f"-I{ROOT / 'include'}")
    umtune("nvcc", "-arch=native", *includes, SOURCE, "-o", program)  # so it has no PTX
    run(program, *CASES)
    check_recording(tmp_path, program, ["--exact"], 0)


def test_many_small_launches_add_up_though_each_takes_few_samples(tmp_path):
    objects = by_name(record(tmp_path, "rows")[1]["objects"])
    row = 4 * 1000
    counts = [objects[f"rows.{name}"]["read_bytes"] for name in ("in", "again")]
    counts += [objects[f"rows.{name}"]["written_bytes"] for name in ("out", "again")]
    assert counts == pytest.approx([2000 * row, 10000 * row] * 2, rel=0.02)


def test_repeats_do_not_multiply_what_rival_streams_traded(tmp_path):
    objects = by_name(record(tmp_path, "rivals")[1]["objects"])
    counts = objects["rivals.in"]["read_bytes"], objects["rivals.out"]["written_bytes"]
    assert counts == pytest.approx([300 * ARRAY] * 2, rel=0.05)


def test_an_object_names_the_line_that_accesses_it(tmp_path):
    objects = by_name(record(tmp_path, "sweep", "atomics")[1]["objects"])
    source = SOURCE.read_text().splitlines()
    for name, code in {"sweep.in": "= in[thread_index()]", "atomics.bins": "atomicAdd"}.items():
        (found,) = objects[name]["lines"]
        assert Path(found["file"]).name == SOURCE.name and code in source[found["line"] - 1]
        assert found["accesses"] == objects[name]["accesses"]


def test_an_instrumented_kernel_keeps_to_the_registers_of_the_largest_block(tmp_path):
    assert record(tmp_path, "crowded")[1]["traced_share"] == 1


def test_the_original_runs_where_probes_take_too_many_registers(tmp_path):
    done, shown = record(tmp_path, "overcrowded")
    assert shown["traced_share"] == 0 and "__launch_bounds__" in done.stderr


def test_a_large_divergent_run_ends_with_the_same_answer(tmp_path):
    """Only there do lanes that were sampled apart meet again inside a probe."""
    command = [BIN / "umtune-louvain", "--generate", "skewed:vertices=3.6M", "--json"]
    recorded = run(
        "timeout", 120, BIN / "umtune", "record", "-o", tmp_path / "a.umt", "--", *command
    )
    assert json.loads(recorded.stdout)["checksum"] == json.loads(run(*command).stdout)["checksum"]
