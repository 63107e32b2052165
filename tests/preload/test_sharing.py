"""Memory that other processes, libraries and devices reach, and what they are told of it."""

import pytest
from harness import KIB, MIB

SIZES = [4 * KIB, 3 * MIB, 12 * MIB]
ALLOCATOR = """
int cuMemAlloc_v2(void *address, unsigned long bytes);
int allocate(void *address, unsigned long bytes) { return cuMemAlloc_v2(address, bytes) & 0xff; }
"""


def child(*steps):
    return " ".join(["child", *(step.replace(" ", ",") for step in steps)])


@pytest.mark.parametrize("size", SIZES)
def test_another_process_reads_and_writes_an_exported_buffer(either, size):
    last = size - 4
    other = [f"import b {size} ipc", f"word b {last}", "fill 6 b", "close b"]
    script = [
        "alloc before 4K",
        f"alloc a {size}",
        "alloc after 4K",
        "fill 1 before",
        "fill 2 after",
    ]
    script += ["fill 5 a", "sync", "export a ipc", child(*other), "word a", f"word a {last}"]
    played = either([*script, "word before 4092", "word after"])
    assert played.lines == ["0x5", "0x6", "0x6", "0x1", "0x2"]


@pytest.mark.parametrize("size", SIZES)
def test_an_opened_buffer_looks_like_device_memory_until_its_last_close(either, size):
    opened = [f"import b {size} ipc", f"import c {size} ipc", "close c", f"range b {size - 1}"]
    opened += [f"attribute type b {size - 1}", "try free b", "close b", "try close b"]
    script = ["alloc before 4K", f"alloc a {size}", "export a ipc", child(*opened)]
    assert either(script).lines == [f"{size} at 0", "type 2", "free: error 1", "close: error 1"]


def test_an_opened_buffer_is_closed_with_its_context(either):
    again = ["import b 12M ipc", "reset", "try word b", "try close b", "import c 12M ipc", "word c"]
    script = ["alloc a 12M", "fill 5 a", "sync", "export a ipc"]
    played = either([*script, child(*again, "close c", "try close c")], may_fault=True)
    assert played.lines == ["word: error 1", "close: error 1", "0x5", "close: error 1"]


@pytest.mark.parametrize("size", SIZES)
def test_a_handle_dies_with_its_buffer(either, size):
    script = [f"alloc a {size}", "export a ipc", "free a", f"alloc b {size}", "export b"]
    played = either([*script, child(f"try import c {size} ipc")])
    assert played.lines == ["import: error 400"] and "cannot be opened" in played.stderr


def test_a_handle_cannot_be_opened_where_it_was_made(either):
    assert either(["alloc a 4M", "export a ipc", "try import b 4M ipc"]).lines == [
        "import: error 201"
    ]


def test_memory_that_was_freed_while_open_is_not_used_again(either):
    script = [
        "alloc a 12M",
        "export a ipc",
        "meanwhile",
        child("import b 12M ipc", "touch open", "await freed", "fill 6 b", "close b"),
        "end",
    ]
    script += [
        "await open",
        "free a",
        "alloc c 12M",
        "fill 1 c",
        "sync",
        "touch freed",
        "join",
        "sum c",
    ]
    assert either(script).lines == [f"c: {3 * MIB}"]


def test_a_programs_own_handle_is_exported_with_its_contents(either):
    other = child("import-handle g 4M 90", "reserve n 4M", "map g n", "word n", "fill 6 n", "sync")
    script = ["alloc pad 6M", "fill 3 pad", "create h 4M exportable", "reserve m 8M", "map h m"]
    script += ["map h m 4M", "fill 5 m", "export-handle h 90", other, "word m 3M", "word m 7M"]
    script += ["word pad 5M", "unmap m", "release h", "free pad", "memory"]
    assert either(script).lines == ["0x5", "0x6", "0x6", "0x3", f"{8 * MIB} free of {8 * MIB}"]


def test_a_handle_that_the_budget_cannot_hold_is_not_exported_but_lives_on(either):
    script = ["create h 12M exportable", "reserve m 12M", "map h m", "fill 5 m"]
    played = either([*script, "try export-handle h 90", "word m 11M"])
    assert played.lines == ["export-handle: error 2", "0x5"] and "raise --budget" in played.stderr


def test_a_handle_counts_once_from_its_creation_to_its_last_use(either):
    script = [
        "create h 6M",
        "memory",
        "reserve ring 12M",
        "map h ring",
        "map h ring 6M",
        "release h",
    ]
    script += [
        "fill 4 ring 0 4",
        "word ring 6M",
        "unmap ring 0 6M",
        "memory",
        "unmap ring 6M",
        "memory",
    ]
    played = either(script)
    held, empty = (f"{free * MIB} free of {8 * MIB}" for free in (2, 8))
    assert (played.lines, played.peak["host"]) == ([held, "0x4", held, empty], 0)


def test_own_handles_keep_to_the_budget_on_any_thread(either):
    each = ["create h 4M", "reserve m 4M", "map h m", "retain g m 3M", "location g", "release g"]
    each += ["fill 1 m", "sum m", "unmap m", "release h", "unreserve m"]
    played = either(["threads 4", "stream", "repeat 3", *each, "end", "end"])
    assert sorted(played.lines) == ["device"] * 12 + [f"m: {MIB}"] * 12


@pytest.mark.parametrize("backend", ["pinned", "moving", "managed"])
@pytest.mark.parametrize("size", SIZES)
def test_a_pointer_is_of_one_plain_device_buffer(play, backend, size):
    asked = [f"attribute {name} a {size - 1}" for name in ("type", "managed", "start", "size")]
    script = ["alloc before 4K", f"alloc a {size}", *asked, f"range a {size - 1}"]
    lines = play(script, f"--backend={backend}", budget=8 * (backend != "managed")).lines
    assert lines == ["type 2", "managed 0", "start 0", f"size {size}", f"{size} at 0"]


@pytest.mark.parametrize("alloc, free", [("alloc", "free"), ("alloc-async", "free-async")])
@pytest.mark.parametrize("size", SIZES)
def test_each_buffer_has_an_id_that_is_never_used_again(either, alloc, free, size):
    script = [
        f"{alloc} a {size}",
        f"{alloc} b {size}",
        "attribute id a",
        f"attribute id a {size - 1}",
    ]
    script += ["attribute id b", f"{free} a", f"{alloc} c {size}", "attribute id c"]
    first, first_at_end, *others = either(script).lines
    assert first == first_at_end and len({first, *others}) == 3


@pytest.mark.parametrize("size", SIZES)
def test_a_buffer_serves_a_network_card(either, size):
    script = [f"alloc a {size}", "sync-memops a", "attribute sync-memops a", "attribute rdma a"]
    script += ["gate", "meanwhile", "sleep 30", "open", "end", "clear-blocking a", "query", "join"]
    assert either(script).lines == ["sync-memops 1", "rdma 1", "done"]


def test_a_communication_library_gets_the_drivers_own_memory(fake, either):
    script = ["alloc pad 8M", "fill 3 pad", f"library {fake.library('libnccl.so.2', ALLOCATOR)}"]
    played = either(
        [*script, "alloc-by allocate a 4M", "word pad 7M", "try alloc-by allocate b 6M"]
    )
    assert played.lines == ["0x3", "alloc-by: error 2"]
    assert f"cuMemAlloc {4 * MIB}" in played.calls
