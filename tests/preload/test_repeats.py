"""A launch that is known to repeat another's accesses runs without probes, and loses nothing."""

import json

import pytest
from harness import KIB, MIB, by_name, umtune

PTX = """.version 8.0
.target sm_75
.address_size 64
.visible .entry own(.param .u64 address, .param .u64 bytes, .param .u64 kind)
{{
.reg .b64 %rd;
ld.param.u64 %rd, [address];
{}
ret;
}}
"""
STORE = "st.global.u64 [%rd], %rd;"
LOOP = ["alloc a 1M", "alloc b 2M", "repeat 3", "write k a", "read k b 64K 1M", "end", "sum a"]


def probed(fake):
    trace = json.loads(umtune("export", fake.recording, "--format=perfetto").stdout)
    arguments = [event.get("args", {}) for event in trace["traceEvents"]]
    return [int(each["probed"]) for each in arguments if "probed" in each]


def pages(fake):
    return umtune("export", fake.recording, "--table=pages").stdout


def load(fake, body):
    (fake.folder / "own.ptx").write_text(PTX.format(body))
    return f"load own library {fake.folder / 'own.ptx'}"


def test_repeats_are_recorded_as_if_they_were_probed(fake):
    fake.record(LOOP, "--every-launch")
    expected = pages(fake)
    assert probed(fake) == [1] * 6
    assert fake.record(LOOP).stdout == f"a: {3 * MIB // 4}\n"
    assert probed(fake) == [1, 1, 0, 0, 0, 0]
    assert pages(fake) == expected and fake.show()["traced_share"] == 1


def test_the_exact_mode_probes_every_launch(fake):
    fake.record(LOOP, "--exact")
    assert probed(fake) == [1] * 6


@pytest.mark.parametrize("other", ["read k a 4 64K", "read k a 0 65540", "write k a 0 64K"])
def test_another_value_of_an_address_parameter_is_no_repeat(fake, other):
    fake.record(["alloc a 1M", "read k a 0 64K", other, "read k a 0 64K"])
    assert probed(fake) == [1, 1, 0]


def test_another_kernel_or_grid_is_no_repeat_but_an_idle_parameter_may_differ(fake):
    launches = ["write own a 0 4", "write own a 0 8", "write own a 0 64K", "write k a 0 4"]
    fake.record([load(fake, STORE), "alloc a 1M", *launches])
    assert probed(fake) == [1, 0, 1, 1]


@pytest.mark.parametrize(("earlier", "expected"), [(63, [0]), (64, [0, 8])])
def test_a_launch_late_in_a_series_is_probed_again_before_it_stands_for_many(
    fake, earlier, expected
):
    series = [f"read k a {4 * n} 4" for n in range(earlier)]
    fake.record(["alloc a 1M", *series, "repeat 20", "read k a 64K 4", "end"])
    assert [i for i, is_probed in enumerate(probed(fake)[earlier:]) if is_probed] == expected


@pytest.mark.parametrize(("half", "expected"), [(0, [1, 0, 1]), (4, [1, 0, 0])])
def test_only_the_bytes_that_reach_an_address_tell_launches_apart(fake, half, expected):
    body = f".reg .b32 %r; ld.param.u32 %r, [address+{half}]; cvt.u64.u32 %rd, %r; {STORE}"
    ptx = PTX.replace("ld.param.u64 %rd, [address];", "").format(body)
    (fake.folder / "own.ptx").write_text(ptx)
    launches = ["write own a 0 4", "write own a 0 4", "write own a 4 4"]
    fake.record([f"load own library {fake.folder / 'own.ptx'}", "alloc a 1M", *launches])
    assert probed(fake) == expected


def test_the_first_launch_on_another_object_takes_all_its_samples(fake):
    series = [f"read k a {4 * n} 4" for n in range(64)]
    fake.record(["alloc a 1M", "alloc b 1M", *series, "repeat 3", "read k b 0 4", "end"])
    assert probed(fake)[64:] == [1, 0, 0]


def test_a_kernel_that_follows_pointers_is_always_probed(fake):
    chase = load(fake, f"ld.global.u64 %rd, [%rd]; {STORE}")
    fake.record([chase, "alloc a 1M", "repeat 3", "read own a", "end"])
    assert probed(fake) == [1, 1, 1]


def test_a_repeat_that_touches_nothing_counts_as_traced(fake):
    fake.record(["alloc a 1M", "repeat 2", "read k a 0 0", "end"])
    assert (probed(fake), fake.show()["traced_share"]) == ([1, 0], 1)


def test_a_repeat_counts_for_the_object_that_is_there_now(fake):
    parts = ["name-part pool 0 64K old", "read k pool 0 64K", "name-part pool 0 64K new"]
    fake.record(["alloc pool 1M", *parts, "read k pool 0 64K"])
    objects = by_name(fake.show()["objects"])
    assert probed(fake) == [1, 0]
    assert (objects["old"]["read_bytes"], objects["new"]["read_bytes"]) == (64 * KIB, 64 * KIB)


def test_a_reset_forgets_earlier_launches(fake):
    fake.record(["alloc a 1M", "read k a", "reset", "alloc b 1M", "read k b"])
    assert probed(fake) == [1, 1]


def graph(*nodes):
    return ["alloc a 1M", "alloc b 1M", "alloc c 1M", "capture", *nodes, "instantiate"]


def test_replays_that_repeat_run_without_probes_and_lose_nothing(fake):
    script = [*graph("write one a", "copy c a", "read two b"), "repeat 3", "replay", "end", "sum c"]
    fake.record(script, "--every-launch")
    expected = pages(fake)
    assert probed(fake) == [1] * 6
    assert fake.record(script).stdout == f"c: {3 * MIB // 4}\n"
    assert (probed(fake), pages(fake)) == ([1, 1, 0, 0, 0, 0], expected)
    assert all(kernel["seconds"] > 0 for kernel in fake.show()["kernels"])


def test_a_graph_with_a_kernel_that_follows_pointers_is_always_probed(fake):
    chase = load(fake, f"ld.global.u64 %rd, [%rd]; {STORE}")
    fake.record([chase, *graph("read k a", "read own b"), "replay", "replay"])
    assert probed(fake) == [1] * 4


@pytest.mark.parametrize("edit", [[], ["enable 0 1"]], ids=["unedited", "edited"])
def test_replays_keep_their_order_across_streams(fake, edit):
    before = ["replay", "sync"] * len(edit)
    script = [*graph("write k a"), *before, "gate", "replay", *edit, "in other", "replay"]
    done = fake.record([*script, "sleep 50", "query", "open", "sync context", "sum a"])
    assert done.stdout == f"busy\na: {(2 + len(edit)) * MIB // 4}\n"
