from pathlib import Path

import pytest
from harness import MIB, by_name, umtune, umtune_json
from recording.script import (
    BASE,
    HOST,
    MAPPED,
    OVERFLOWED,
    PAGE,
    PART,
    Script,
    every_event,
    picked,
    with_a_span,
)

SAMPLE = Path(__file__).with_name("format1.umt")


@pytest.fixture
def show(tmp_path):
    return lambda script, *options: umtune_json("show", script.save(tmp_path / "a.umt"), *options)


def test_the_stored_sample_of_format_1_reads_for_ever():
    shown = umtune_json("show", SAMPLE)
    assert picked(shown, "complete", "peak_bytes", "launches") == (True, 6 * MIB, 4)
    assert picked(shown, "command", "gpu", "probes") == ("./solve graph.txt", "Test GPU", "exact")
    assert picked(shown, "managed_requests", "dropped_records", "hints") == (2, 5, 1)
    assert picked(shown, "immovable_bytes", "traced_share") == (2 * MIB, 0.75)
    edges, table = shown["objects"]
    assert picked(edges, "name", "group", "site") == ("edges", "csr", "solve.cu:10")
    assert picked(edges, "touched_bytes", "read_bytes", "written_bytes") == (2 * PAGE, 1800, 120)
    assert picked(edges, "faults", "h2d_bytes", "evictions") == (2, 2 * PAGE, 1)
    assert picked(edges, "cpu_written_bytes", "accesses") == (4 * MIB, 480)
    assert edges["lines"] == [{"file": "solve.cu", "line": 42, "accesses": 480}]
    assert picked(table, "group", "atomics", "copied_in_bytes") == ("other", 21, 2 * MIB)
    assert picked(table, "read_bytes", "written_bytes", "exported") == (84, 84, True)


def test_the_stored_sample_of_format_2_reads_for_ever(tmp_path):
    for path in (SAMPLE.with_name("format2.umt"), with_a_span().save(tmp_path / "a.umt")):
        (grid,) = umtune_json("show", path)["objects"]
        assert picked(grid, "touched_bytes", "accesses") == (4 * PAGE, 3038)
        assert picked(grid, "read_bytes", "written_bytes") == (4 * 3008, 4 * 30)


def test_the_writer_still_says_what_the_sample_does(show):
    fresh, stored = show(every_event()), umtune_json("show", SAMPLE)
    fresh["processes"][0]["path"] = str(SAMPLE)
    assert fresh == stored


def test_the_table_names_objects_lines_and_cures():
    text = umtune("show", SAMPLE).stdout
    for expected in (
        "Measured on Test GPU",
        "(2.00 MiB immovable)",
        "75% of kernel time traced",
        "Managed requests: 2",
        "1 host-to-device coherence migrations",
        "solve.cu:42",
        "Untraced: gemm: it has no PTX",
        "CUPTI dropped 5 records",
        "a managed pool was refused",
    ):
        assert expected in text
    assert "\nsweep " in umtune("show", SAMPLE, "--by", "kernel").stdout
    assert "\ncsr " in umtune("show", SAMPLE, "--by", "group").stdout


def test_each_kernel_has_its_own_working_set(show):
    script = Script()
    script.alloc("a", 0, 4 * MIB)
    script.alloc("b", 4 * MIB, 4 * MIB)
    script.launch("_ZN2ns4fillIfEEvPT_", dict.fromkeys(range(10), (0, 1, 0)))
    script.launch("_ZN2ns4fillIfEEvPT_", dict.fromkeys(range(20, 23), (0, 1, 0)))
    script.launch("sum", {64: (1, 0, 0)})
    shown = show(script)
    fill, total = shown["kernels"]
    assert picked(fill, "name", "working_set_bytes") == ("ns::fill<float>", 10 * PAGE)
    assert fill["signature"] == "void ns::fill<float>(float*)"
    assert total["working_set_bytes"] == PAGE
    assert [row["touched_bytes"] for row in shown["objects"]] == [13 * PAGE, PAGE]
    assert [row["kernels"][0]["name"] for row in shown["objects"]] == ["ns::fill<float>", "sum"]


def test_long_template_arguments_stay_in_the_signature_alone(show):
    script = Script()
    script.launch(f"_Z4scanI70{'P' * 70}Evv")
    (kernel,) = show(script)["kernels"]
    assert picked(kernel, "name", "signature") == ("scan<...>", f"void scan<{'P' * 70}>()")


def test_an_anonymous_namespace_is_left_out_of_a_name(show):
    script = Script()
    script.launch("_ZN12_GLOBAL__N_14scanEv")
    assert show(script)["kernels"][0]["name"] == "scan"


def test_the_peak_counts_what_lives_together_on_the_device(show):
    script = Script()
    script.alloc("staging", 0, 64 * MIB, kind=HOST)
    script.alloc("mapped", 64 * MIB, 2 * MIB, kind=MAPPED)
    for _ in range(3):
        script.event("free", script.alloc("scratch", 128 * MIB, 8 * MIB))
    shown = show(script)
    assert picked(shown, "peak_bytes", "immovable_bytes") == (10 * MIB, 2 * MIB)
    scratch = by_name(shown["objects"])["scratch"]
    assert picked(scratch, "bytes", "allocations", "allocated_bytes") == (8 * MIB, 3, 24 * MIB)


def test_parts_take_their_accesses_from_the_pool(show):
    script = Script()
    script.alloc("pool", 0, 4 * PAGE)
    part = script.alloc("weights", PAGE, PAGE, kind=PART)
    script.launch("k", {0: (5, 0, 0), 1: (7, 0, 0)})
    script.event("free", part)
    script.launch("k", {1: (100, 0, 0)})
    shown = show(script)
    assert [row["accesses"] for row in shown["objects"]] == [105, 7]
    assert shown["peak_bytes"] == 4 * PAGE


def test_small_allocations_share_a_page_by_overlap(show):
    script = Script()
    script.alloc("a", 0, 1024)
    script.alloc("b", 1024, 3072)
    script.launch("k", {0: (101, 0, 0)})
    rows = [picked(row, "accesses", "touched_bytes") for row in show(script)["objects"]]
    assert rows == [(25, 1024), (76, 3072)]


def test_launches_with_the_same_pages_count_for_what_lives_at_the_time(show):
    script = Script()

    def loop():
        for _ in range(4):
            script.launch("left", {0: (1, 0, 0), 1: (10, 0, 0)})
            script.launch("right", {1: (100, 0, 0)})

    old = script.alloc("old", 0, 2 * PAGE)
    loop()
    script.alloc("part", PAGE, PAGE, kind=PART)
    loop()
    script.event("free", old)
    loop()
    script.alloc("new", 0, PAGE)
    loop()
    shown = show(script)
    accesses = {row["name"]: row["accesses"] for row in shown["objects"] + shown["kernels"]}
    assert accesses == {"old": 448, "part": 440, "new": 4, "left": 92, "right": 800}


def test_a_terabyte_of_which_little_is_touched(show):
    script = Script()
    script.alloc("sparse", 0, 1 << 40)
    script.launch("k", {page << 20: (1, 0, 0) for page in range(16)})
    assert picked(show(script)["objects"][0], "bytes", "touched_bytes") == (1 << 40, MIB)


def test_an_untraced_kernel_touches_what_it_points_to(show):
    script = Script()
    matrix = script.alloc("matrix", 0, 8 * MIB)
    script.alloc("idle", 8 * MIB, MIB)
    script.launch("own", {0: (1, 0, 0)}, ns=1000, flags=OVERFLOWED)
    script.launch("gemm", pointed=[matrix], untraced="add -gencode code=compute_90", ns=9000)
    shown = show(script)
    assert shown["traced_share"] == pytest.approx(0.1)
    rows = [picked(row, "touched_bytes", "guessed") for row in shown["objects"]]
    assert rows == [(8 * MIB, True), (0, False)]
    assert [kernel["untraced"] for kernel in shown["kernels"]] == [
        None,
        "add -gencode code=compute_90",
    ]
    assert "lost some accesses" in shown["warnings"][0]


def test_a_pointer_into_a_pool_means_its_part_and_no_access_is_made_up(show, tmp_path):
    script = Script()
    pool = script.alloc("pool", 0, 8 * MIB)
    script.alloc("tensor", MIB, 2 * MIB, kind=PART)
    script.launch("gemm", pointed=[(pool, MIB)] * 2, untraced="no PTX")
    shown = show(script)
    assert shown["kernels"][0]["working_set_bytes"] == 2 * MIB
    assert [row["pool"] for row in shown["objects"]] == [True, False]
    text = umtune("show", tmp_path / "a.umt", "--by=kernel").stdout
    assert "~2.00 MiB" in text and "accesses" not in text


@pytest.mark.parametrize(("site", "notes"), [("job.py:3", 1), ("job.cu:3", 2)])
def test_a_python_user_is_not_asked_to_build_the_framework(show, site, notes):
    script = Script()
    script.alloc("a", 0, MIB, site=site)
    for name in ("90", "90a"):
        script.launch(name, untraced=f"its module lacks the PTX; build it with -gencode {name}")
    warnings = show(script)["warnings"]
    assert ["-gencode" in warning for warning in warnings] == [notes == 2] * notes


def test_names_that_are_addresses_get_their_cure(show):
    script = Script()
    script.alloc("app+0x31a2@1", 0, MIB)
    assert "do not strip it" in show(script)["warnings"][0]


def test_a_phase_includes_those_nested_in_it(show, tmp_path):
    script = Script()
    script.alloc("a", 0, MIB)
    script.launch("k", {0: (1, 0, 0)})
    script.event("phase_begin", "outer")
    script.launch("k", {1: (10, 0, 0)})
    script.event("phase_begin", "inner")
    script.launch("k", {2: (100, 0, 0)})
    script.event("phase_end")
    script.event("phase_end")
    script.event("copy", 0x1000, BASE, MIB)
    path = script.save(tmp_path / "a.umt")
    for phase, launches, accesses in (("outer", 2, 110), ("inner", 1, 100)):
        shown = umtune_json("show", path, "--phase", phase)
        assert picked(shown, "launches", "copies") == (launches, 0)
        assert picked(shown["objects"][0], "accesses", "bytes") == (accesses, MIB)
    assert "outer, inner" in umtune("show", path, "--phase", "typo", status=1).stderr


def test_a_groups_file_outranks_the_program(show, tmp_path):
    (tmp_path / "groups").write_text("edg* topology\n")
    shown = show(every_event(), "--groups", tmp_path / "groups")
    assert [picked(row, "name", "bytes") for row in shown["groups"]] == [
        ("topology", 4 * MIB),
        ("other", 2 * MIB),
    ]


def test_ranks_add_up_by_name(tmp_path):
    paths = []
    for rank, names in enumerate(("ab", "ba")):
        script = Script(rank=rank)
        for place, name in enumerate(names):
            script.alloc(name, place * 2 * MIB, (place + 1) * MIB)
        script.launch("k", {0: (10**rank, 0, 0)})
        paths.append(script.save(tmp_path / f"run.{rank}.umt", complete=rank == 0))
    shown = umtune_json("show", *paths)
    assert picked(shown, "complete", "peak_bytes", "launches") == (False, 6 * MIB, 2)
    rows = [picked(row, "name", "bytes", "accesses") for row in shown["objects"]]
    assert rows == [("a", 3 * MIB, 1), ("b", 3 * MIB, 10)]
    assert [picked(row, "rank", "complete") for row in shown["processes"]] == [(0, 1), (1, 0)]


@pytest.mark.parametrize(("name", "count", "suggested"), [
    ("my::alloc@1", 4, True), ("main@1", 1, False), ("named", 4, False),
])  # fmt: skip
def test_a_wrapper_is_suggested_when_one_site_holds_most(show, name, count, suggested):
    script = Script()
    for i in range(count):
        script.alloc(name, i * 4 * MIB, 4 * MIB, site="util.h:7")
    script.alloc("main@2", 64 * MIB, MIB, site="main.cu:3")
    warnings = show(script)["warnings"]
    assert len(warnings) == suggested
    assert all("--wrapper my::alloc," in warning for warning in warnings)


def test_a_suggested_wrapper_is_quoted_for_the_shell(show):
    script = Script()
    for i in range(2):
        script.alloc("pool<'a'>@1", i * MIB, MIB, site="util.h:7")
    assert r"""--wrapper 'pool<'\''a'\''>',""" in show(script)["warnings"][0]


def test_names_cannot_drive_the_terminal(tmp_path):
    script = Script(command="\x1b]0;title\x07")
    script.alloc("a\x1b[2J\udcff\x9b", 0, MIB)
    script.event("note", "\x1b[31m")
    path = script.save(tmp_path / "a.umt")
    assert umtune("show", path).stdout.replace("\n", "").isprintable()
    assert umtune_json("show", path)["objects"][0]["name"] == "a\x1b[2J\ufffd\x9b"


def test_long_tables_are_cut_unless_asked(tmp_path):
    script = Script()
    for i in range(50):
        script.alloc(f"object{i}", i * MIB, i + 1)
    path = script.save(tmp_path / "a.umt")
    text = umtune("show", path).stdout
    assert "object49" in text and "object9 " not in text and "10 more" in text
    assert "object9 " in umtune("show", path, "--top", "0").stdout


def test_a_cut_recording_opens_as_incomplete(tmp_path):
    path = tmp_path / "cut.umt"
    for length in (16, 20, 150, len(SAMPLE.read_bytes()) - 1):
        path.write_bytes(SAMPLE.read_bytes()[:length])
        assert umtune_json("show", path)["complete"] is False
        assert "cut.umt is incomplete" in umtune("show", path).stdout


@pytest.mark.parametrize(("content", "message"), [
    (None, "check the path"),
    (b"", "is empty"),
    (b"op,object,offset,bytes\n", "umtune import"),
    (SAMPLE.read_bytes()[:10], "cut short within its header"),
    (SAMPLE.read_bytes()[:14] + b"\x07\x00", "format 7"),
])  # fmt: skip
def test_what_is_no_recording_gets_its_cure(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.umt").write_bytes(content)
    done = umtune("show", "--json", tmp_path / "a.umt", status=1)
    assert message in done.stderr and not done.stdout
