"""--memory, and the allocator that all workloads share, on the fake driver."""

import re

import pytest
from harness import ROOT, TEST_BIN, by_name

PROGRAM = TEST_BIN / "use_allocator"
SUM = f"sum {sum(range(1024))}\n"
NO_MANAGED = {"UMTUNE_NO_MANAGED": 1}


def requests(fake):
    return [call for call in fake.calls() if call.startswith(("cuMem", "advise", "prefetch"))]


def test_device_memory_is_the_default_and_takes_no_hints(fake):
    assert fake.run(PROGRAM).stdout == SUM
    assert requests(fake) == ["cuMemAlloc 8192"]


def test_managed_memory_gives_the_same_answer_and_takes_hints(fake):
    done = fake.run(PROGRAM, "--memory", "managed")
    assert done.stdout == SUM
    assert requests(fake) == [
        "cuMemAllocManaged 8192 MANAGED",
        "advise #1+0 8192 preferred host MANAGED",
        "prefetch #1+0 8192 gpu0 MANAGED",
    ]


def test_a_card_that_cannot_page_gets_no_hints(fake):
    assert fake.run(PROGRAM, "--memory", "managed", env={"FAKE_QUIRKS": "no-paging"}).stdout == SUM
    assert requests(fake) == ["cuMemAllocManaged 8192 MANAGED"]


def test_an_empty_array_is_a_valid_request(fake):
    assert fake.run(PROGRAM, "--memory", "managed", "--words", 0).stdout == "sum 0\n"
    assert requests(fake) == ["cuMemAllocManaged 8 MANAGED"]


def test_under_the_lock_the_driver_hears_nothing(fake):
    done = fake.run(PROGRAM, "--memory", "managed", env=NO_MANAGED, status=1)
    assert "UMTUNE_NO_MANAGED" in done.stderr
    assert fake.calls() == []


@pytest.mark.parametrize("memory", ["device", "managed"])
def test_a_recording_has_the_arrays_name_group_and_kind(fake, memory):
    fake.umtune("record", "-o", fake.recording, "--", PROGRAM, "--memory", memory)
    words = by_name(fake.show()["objects"])["words"]
    assert (words["group"], words["kind"], words["bytes"]) == ("texts", memory, 8192)


@pytest.mark.parametrize(
    ("words", "message"),
    [("1G", "cannot allocate .* for words: .*umtune run"), (2**62, "too large")],
)
def test_an_array_that_does_not_fit_is_named(fake, words, message):
    assert re.search(message, fake.run(PROGRAM, "--words", words, status=1).stderr)


def test_no_workload_takes_gpu_memory_by_another_way():
    own_call = re.compile(r"\bcudaMalloc(?!Host)\w*\(|\bdevice_vector\b|__managed__")
    sources = (path for path in (ROOT / "workloads").rglob("*") if path.is_file())
    callers = [path for path in sources if own_call.search(path.read_text())]
    assert callers == [ROOT / "workloads" / "common" / "gpu.c"]
