"""Imports of Nsight Systems' exports: made-up ones, and the real ones in $UMTUNE_DATA/nsight."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from harness import BIN, DATA, MIB, PRELOAD, by_name, run, umtune, umtune_json
from recording.script import BASE, picked

KERNELS, COPIES = "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_MEMCPY"
MEMORY, MEMSETS = "CUDA_GPU_MEMORY_USAGE_EVENTS", "CUPTI_ACTIVITY_KIND_MEMSET"
GPU_FAULTS, CPU_FAULTS = "CUDA_UM_GPU_PAGE_FAULT_EVENTS", "CUDA_UM_CPU_PAGE_FAULT_EVENTS"
CALLS, GRAPHS = "CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
ONE, TWO = 1 << 48 | 100 << 24, 1 << 48 | 200 << 24
OTHER = BASE + 8 * MIB

TABLES = {
    "StringIds": ("id, value", [(1, "_Z4stepPf"), (2, "main"), (3, "/x/app"), (4, "libcuda.so")]),
    MEMORY: (
        "start, globalPid, address, bytes, memKind, memoryOperationType, correlationId",
        [
            (900, ONE, BASE, 8 * MIB, 4, 1, 0),
            (10, ONE, BASE, 8 * MIB, 4, 0, 7),
            (20, ONE, OTHER, 4 * MIB, 4, 0, 8),
            (30, ONE, BASE - MIB, MIB, 0, 0, 0),
            (950, ONE, BASE, 2 * MIB, 2, 0, 0),
        ],
    ),
    KERNELS: ("start, end, globalPid, demangledName", [(100, 500, ONE, 1)]),
    COPIES: (
        "start, end, globalPid, bytes, copyKind, migrationCause, virtualAddress",
        [
            (40, 90, ONE, 4096, 1, None, None),
            (210, 220, ONE, 2 * MIB, 11, 2, BASE),
            (310, 320, ONE, MIB, 11, 3, OTHER),
            (400, 410, ONE, 2 * MIB, 12, 4, BASE),
        ],
    ),
    GPU_FAULTS: (
        "start, end, globalPid, address, numberOfPageFaults, faultAccessType",
        [(200, 230, ONE, BASE, 5, 1), (300, 330, ONE, OTHER, 9, 2)],
    ),
    "META_DATA_CAPTURE": (
        "name, value",
        [("PROCESS_0:COMMAND", "./app"), ("PROCESS_0:ARGUMENT_0", "a;b")],
    ),
    CPU_FAULTS: ("start, globalPid, address", [(600, ONE, OTHER)]),
    CALLS: ("globalTid, correlationId, callchainId", [(ONE | 100, 7, 1)]),
    "CUDA_CALLCHAINS": (
        "id, symbol, module, originalIP, stackDepth",
        [(1, 2, 3, 0x400, 1), (1, 9, 4, 0x100, 0)],
    ),
}


def export(folder, **changes):
    """A table whose value is None is left out. The name says nothing of the content."""
    path = folder / "profile.data"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        for name, table in (TABLES | changes).items():
            if table:
                database.execute(f"CREATE TABLE {name} ({table[0]})")
                marks = ", ".join("?" * len(table[0].split(",")))
                database.executemany(f"INSERT INTO {name} VALUES ({marks})", table[1])
        database.commit()
    return path


def shown(folder, path, *options):
    umtune("import", path, *options, "-o", folder / "a.umt")
    return umtune_json("show", "--at-peak", folder / "a.umt")


def test_faults_and_migrations_go_to_their_objects_and_kernels(tmp_path):
    result = shown(tmp_path, export(tmp_path))
    assert picked(result, "complete", "imported", "profiler") == (True, True, "Nsight Systems")
    assert picked(result, "peak_bytes", "launches", "copies") == (12 * MIB, 1, 1)
    assert result["command"] == "./app 'a;b'"
    keys = ("faults", "cpu_faults", "h2d_bytes", "d2h_bytes", "evictions")
    assert {row["name"]: picked(row, *keys) for row in result["objects"]} == {
        "main@1": (5, 0, 2 * MIB, 2 * MIB, 1),
        "managed@1": (9, 1, MIB, 0, 0),
        "device@1": (0, 0, 0, 0, 0),
    }
    assert picked(result["at_peak"][0], "name", "stack") == ("main@1", "main (app)")
    assert picked(result["kernels"][0], "name", "faults") == ("step", 14)
    assert "does not see accesses" in result["warnings"][0] and len(result["warnings"]) == 1


@pytest.mark.parametrize(
    ("table", "cure"),
    [
        (MEMORY, "--cuda-memory-usage=true"),
        (GPU_FAULTS, "--cuda-um-gpu-page-faults=true"),
        (CPU_FAULTS, "--cuda-um-cpu-page-faults=true"),
        ("CUDA_CALLCHAINS", "--cudabacktrace"),
    ],
)
def test_a_missing_table_is_named_with_its_option(tmp_path, table, cure):
    result = shown(tmp_path, export(tmp_path, **{table: None}))
    assert result["h2d_bytes"] == 3 * MIB
    assert cure in umtune("show", tmp_path / "a.umt").stdout


def test_what_was_not_profiled_is_not_shown_as_zero(tmp_path):
    shown(tmp_path, export(tmp_path, **dict.fromkeys([MEMORY, GPU_FAULTS, CPU_FAULTS])))
    text = umtune("show", tmp_path / "a.umt").stdout.partition("Note:")[0]
    assert "Peak unknown" in text and "faults" not in text
    assert text.strip().splitlines()[-1].split()[:2] == ["step", "1"]


def test_graphs_that_were_traced_whole_are_named_with_their_option(tmp_path):
    graphs = {GRAPHS: ("start, end", [(1, 2)])}
    assert "--cuda-graph-trace=node" in shown(tmp_path, export(tmp_path, **graphs))["warnings"][1]
    alone = export(tmp_path, **dict.fromkeys(TABLES) | {"StringIds": TABLES["StringIds"]} | graphs)
    assert "--cuda-graph-trace=node" in umtune("import", alone, "-o/dev/null", status=1).stderr


def test_two_processes_streams_of_one_number_run_side_by_side(tmp_path):
    rows = [(1000, 5000, ONE, 7), (2000, 5000, TWO, 7)]
    shown(tmp_path, export(tmp_path, **{KERNELS: ("start, end, globalPid, streamId", rows)}))
    trace = json.loads(umtune("export", "--format=perfetto", tmp_path / "a.umt").stdout)
    first, second = (event for event in trace["traceEvents"] if event["name"] == "unnamed")
    assert second["ts"] - first["ts"] == pytest.approx(1) and first["tid"] != second["tid"]


@pytest.mark.parametrize("command", ["predict", "tune"])
def test_nothing_is_predicted_without_accesses(tmp_path, command):
    shown(tmp_path, export(tmp_path))
    assert "sees no accesses" in umtune(command, tmp_path / "a.umt", status=1).stderr


def test_processes_may_use_the_same_addresses(tmp_path):
    columns, rows = TABLES[MEMORY]
    path = export(tmp_path, **{MEMORY: (columns, [*rows, (15, TWO, BASE, MIB, 4, 0, 0)])})
    both = shown(tmp_path, path)
    assert both["peak_bytes"] == 13 * MIB and by_name(both["objects"])["main@1"]["faults"] == 5
    assert picked(shown(tmp_path, path, "--pid", 200), "peak_bytes", "launches") == (MIB, 0)
    assert "of that process" in umtune("import", path, "--pid=3", "-o/dev/null", status=1).stderr


def test_a_damaged_or_foreign_database_is_refused(tmp_path):
    def message(path):
        return umtune("import", path, "-o", tmp_path / "old.umt", status=1).stderr

    (tmp_path / "old.umt").write_text("old")
    foreign = dict.fromkeys(TABLES) | {"people": ("name", [("a",)])}
    assert "no export of Nsight Systems" in message(export(tmp_path, **foreign))
    no_work = dict.fromkeys(TABLES) | {"StringIds": TABLES["StringIds"]}
    assert "--trace cuda" in message(export(tmp_path, **no_work))
    assert "failed early" in message(export(tmp_path, **no_work | {CALLS: TABLES[CALLS]}))
    assert "no such column: bytes" in message(export(tmp_path, **{MEMSETS: ("start", [(1,)])}))
    assert "past 2^48" in message(export(tmp_path, **{MEMSETS: ("start, bytes", [(1, -1)])}))
    path = export(tmp_path)
    whole = path.read_bytes()
    for damaged in (whole[:9000], whole.replace(b"CREATE TABLE", b"CREATE \x1b[31m")):
        path.write_bytes(damaged)
        assert "disk image is malformed;" in message(path)
    path.write_bytes(gzip.compress(whole))
    assert "gunzip it" in message(path)
    path.write_text("NVIDIA Tegra Profiler Report 2024")
    assert "nsys export" in message(path)
    assert (tmp_path / "old.umt").read_text() == "old"


def test_nothing_is_linked_to_libsqlite3():
    for path in filter(lambda path: path.exists(), (BIN / "umtune", PRELOAD)):
        needed = run("readelf", "-d", path).stdout
        assert "libc.so" in needed and "sqlite" not in needed


@pytest.mark.parametrize("path", sorted((DATA / "nsight").glob("*.sqlite")), ids=lambda p: p.name)
def test_a_real_export_has_the_totals_of_plain_sql(tmp_path, path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}

        def total(what, table, where="1"):
            query = f"SELECT {what} FROM {table} WHERE {where}"
            return table in tables and (database.execute(query).fetchone()[0] or 0)

        if not any(total("count(*)", table) for table in (KERNELS, COPIES, MEMSETS, MEMORY)):
            assert "no CUDA work" in umtune("import", path, "-o/dev/null", status=1).stderr
            return
        result = shown(tmp_path, path)
        plain = "copyKind NOT BETWEEN 11 AND 13"
        assert result["launches"] == total("count(*)", KERNELS)
        assert result["kernel_seconds"] == pytest.approx(total("sum(end - start)", KERNELS) / 1e9)
        assert result["copies"] == total("count(*)", COPIES, plain) + total("count(*)", MEMSETS)
        assert result.get("h2d_bytes", 0) == total("sum(bytes)", COPIES, "copyKind = 11")
        assert result.get("d2h_bytes", 0) == total("sum(bytes)", COPIES, "copyKind = 12")
        assert result.get("faults", 0) == total("sum(numberOfPageFaults)", GPU_FAULTS)
        allocated = total("sum(bytes)", MEMORY, "memoryOperationType = 0 AND memKind > 0")
        assert sum(row["allocated_bytes"] for row in result["objects"]) == allocated
