"""What the tracker records, and that the program never notices."""

import pytest
from harness import GIB, KIB, MIB, by_name, measures_memory, run

PTX = """.version 8.0
.target sm_75
.address_size 64
.visible .entry odd(.param .u64 address, .param .u64 bytes, .param .u64 kind)
{
.reg .b64 %rd;
.reg .b32 %r;
ld.param.u64 %rd, [address];
ld.global.u32 %r, [%rd];
ODD
ret;
}
"""


def objects_of(fake):
    return by_name(fake.show()["objects"])


@pytest.fixture
def ptx(tmp_path):
    def write(odd=""):
        (tmp_path / "odd.ptx").write_text(PTX.replace("ODD", odd))
        return tmp_path / "odd.ptx"

    return write


@pytest.mark.parametrize("options", [[], ["--exact"]], ids=str)
@pytest.mark.parametrize("route", ["linked", "handle", "next", "proc-address", "per-thread"])
def test_accesses_and_copies_go_to_their_objects(fake, route, options):
    script = [f"route {route}", "alloc a 1M csr", "alloc b 2M", "upload a", "read look a 64K 128K"]
    script += ["write fill b", "atomic count b 0 4", "sum b"]
    assert fake.record(script, *options).stdout == f"b: {2 * MIB // 4 + 1}\n"
    shown = fake.show()
    a, b = (by_name(shown["objects"])[name] for name in "ab")
    assert (shown["complete"], shown["launches"], shown["peak_bytes"]) == (True, 3, 3 * MIB)
    assert (a["group"], a["read_bytes"], a["touched_bytes"]) == ("csr", 128 * KIB, 128 * KIB)
    assert (b["group"], b["written_bytes"], b["atomics"]) == ("other", 2 * MIB + 4, 1)
    assert (a["copied_in_bytes"], b["copied_out_bytes"]) == (MIB, 2 * MIB)


def test_an_unnamed_object_is_named_after_its_call_site(fake):
    fake.record(["alloc _first 1M", "alloc _again 1M", "alloc-mapped _other 2M", "read k _other"])
    objects = objects_of(fake)
    assert set(objects) == {"allocate@1", "allocate_mapped@1"}
    assert objects["allocate@1"]["allocations"] == 2
    assert "memory.c:" in objects["allocate@1"]["site"]


def test_a_mapping_is_named_before_it_is_created_or_before_it_is_mapped(fake):
    fake.record(["alloc-mapped early 2M", "create h 2M", "reserve m 2M", "map h m 0 late"])
    assert [objects_of(fake)[name]["allocations"] for name in ("early", "late")] == [1, 1]


def test_a_part_of_a_pool_is_an_object(fake):
    fake.record(["alloc pool 4M", "name-part pool 1M 1M part", "read look pool 0 2M"])
    objects = objects_of(fake)
    assert (objects["part"]["read_bytes"], objects["pool"]["read_bytes"]) == (MIB, MIB)


def test_a_phase_holds_its_own_work(fake):
    fake.record(["alloc a 1M", "read k a", "phase solve", "write k a", "phase", "read k a"])
    totals = fake.show("--phase=solve")["totals"]
    assert (totals["read_bytes"], totals["written_bytes"]) == (0, MIB)


def test_each_kernel_has_its_working_set(fake):
    fake.record(["alloc a 1M", "alloc b 3M", "read left a", "read right b"])
    kernels = by_name(fake.show()["kernels"])
    assert [kernels[name]["working_set_bytes"] for name in ("left", "right")] == [MIB, 3 * MIB]


@pytest.mark.parametrize("options", [[], ["--budget=2M"]], ids=str)
def test_a_graph_is_captured_without_a_wait_and_each_replay_is_recorded(fake, options):
    script = ["alloc a 4M", "alloc b 4M", "capture", "write one a", "free b", "write two a"]
    script += ["instantiate", "repeat 3", "replay", "end", "sum a"]
    assert fake.record(script, *options).stdout == f"a: {6 * MIB}\n"
    assert not [call for call in fake.calls() if "broken" in call]
    assert (fake.show()["launches"], objects_of(fake)["a"]["written_bytes"]) == (6, 24 * MIB)


@pytest.mark.parametrize("quirk, traced_share", [("", 1), ("graphs-refuse-probes", 0)])
def test_a_program_finds_its_own_nodes_and_may_edit_them(fake, quirk, traced_share):
    script = ["alloc a 1M", "alloc b 1M", "capture", "read one a", "write two a", "instantiate"]
    script += ["replay", "redirect b", "replay", "replay", "sum a", "sum b"]
    done = fake.record(script, env={"FAKE_QUIRKS": quirk})
    assert done.stdout == f"node 2 is two\na: {MIB // 4}\nb: {MIB // 2}\n"
    assert fake.show()["traced_share"] == traced_share
    assert objects_of(fake)["b"]["touched_bytes"] == MIB


def test_recording_adds_no_synchronisation(fake):
    fake.record(["alloc a 1M", "repeat 40", "stream", "write fill a", "end"])
    assert "cuCtxSynchronize" not in fake.calls()
    assert objects_of(fake)["a"]["written_bytes"] == 40 * MIB


@pytest.mark.parametrize("options", [[], ["--budget=4M"]], ids=str)
def test_threads_allocate_and_launch_at_once(fake, options):
    script = ["threads 6", "stream", "repeat 20", "alloc a 3M", "clear a", "write fill a"]
    done = fake.record([*script, "sum a", "free a", "end", "end"], *options)
    assert done.stdout == f"a: {3 * MIB // 4}\n" * 120
    assert objects_of(fake)["a"]["written_bytes"] == 120 * 3 * MIB


def test_several_gpus_and_a_reset(fake):
    script = ["alloc a 1M", "write fill a", "reset", "alloc a 1M", "write fill a"]
    fake.record([*script, "device 1", "alloc b 2M", "write fill b"], env={"FAKE_GPUS": 2})
    assert [objects_of(fake)[name]["written_bytes"] for name in "ab"] == [2 * MIB, 2 * MIB]
    assert fake.show()["peak_bytes"] == 3 * MIB


def test_a_kernel_without_ptx_is_untraced_and_marks_what_it_points_to(fake, tmp_path):
    (tmp_path / "k.cu").write_text('extern "C" __global__ void bare(int *a) { *a = 1; }')
    run("nvcc", "-gencode=arch=compute_90,code=sm_90", "-fatbin", "k.cu", cwd=tmp_path)
    script = ["load bare library k.fatbin", "alloc a 1M", "alloc b 1M", "write bare a", "sum a"]
    assert fake.record([*script, "write fill b"]).stdout == f"a: {MIB // 4}\n"
    shown = fake.show()
    assert "code=compute_" in by_name(shown["kernels"])["bare"]["untraced"]
    assert shown["traced_share"] == pytest.approx(0.5)
    assert [objects_of(fake)[name]["guessed"] for name in "ab"] == [True, False]


@pytest.mark.parametrize("loader", ["library", "module", "file"])
def test_an_unknown_opcode_is_named_and_the_rest_is_traced(fake, ptx, loader):
    script = [f"load odd {loader} {ptx('teleport.global.b32 [%rd], %r;')}", "alloc a 1M"]
    assert "line 10" in fake.record([*script, "read odd a"]).stderr
    assert objects_of(fake)["a"]["read_bytes"] == MIB


@pytest.mark.parametrize(
    "quirk, cause",
    [("probes-fail-to-compile", "INVALID_PTX"), ("probes-lack-registers", "registers")],
)
@pytest.mark.parametrize("loader", ["library", "module"])
def test_the_original_runs_where_the_instrumented_kernel_cannot(fake, ptx, loader, quirk, cause):
    script = [f"load odd {loader} {ptx()}", "alloc a 1M", "write odd a", "sum a"]
    done = fake.record(script, env={"FAKE_QUIRKS": quirk})
    assert done.stdout == f"a: {MIB // 4}\n"
    assert fake.show()["traced_share"] == 0
    assert cause in fake.umtune("show", fake.recording).stdout + done.stderr


def test_a_variable_ends_with_its_module(fake, ptx):
    path = ptx()
    path.write_text(path.read_text().replace(".visible", ".global .u32 table[1024];\n.visible"))
    script = ["alloc a 1M", f"load odd library {path}", "read odd a", "unload odd", "alloc b 1M"]
    fake.record(script)
    assert (objects_of(fake)["table"]["bytes"], fake.show()["peak_bytes"]) == (4 * KIB, 2 * MIB)


def test_named_parts_replace_those_that_they_overlap(fake):
    parts = {"c": "2M 1M", "a": "0 1M", "d": "3M 1M", "b": "1M 1M", "over": "1536K 1M"}
    script = [f"name-part pool {place} {name}" for name, place in parts.items()]
    fake.record(["alloc pool 4M", *script, "read k pool"])
    read = {name: row["read_bytes"] for name, row in objects_of(fake).items()}
    assert read == {"pool": MIB, "a": MIB, "b": 0, "c": 0, "d": MIB, "over": MIB}


def test_ptx_that_is_too_new_for_the_driver_goes_through_ptxas(fake):
    fake.record(["alloc a 1M", "read look a"], env={"FAKE_QUIRKS": "old-jit"})
    assert "load cubin" in fake.calls()
    assert objects_of(fake)["a"]["read_bytes"] == MIB


def resident_kib(done):
    return [int(line.split()[0]) for line in done.stdout.splitlines()]


@measures_memory
def test_memory_follows_the_touched_pages_of_a_terabyte(fake):
    script = ["resident", "alloc vast 1T", "read look vast 512G 1M", "sleep 100", "resident"]
    before, after = resident_kib(fake.record(script, env={"FAKE_GPU_BYTES": "2T"}))
    assert after - before < 200 * KIB
    assert objects_of(fake)["vast"]["touched_bytes"] == MIB
    assert fake.show()["tracker_bytes"] < GIB
