"""A graph is recorded as it is at each replay."""

from harness import MIB, by_name


def record(fake, nodes, steps):
    buffers = ["alloc a 1M", "alloc b 1M", "alloc c 1M", "alloc-host h 1M"]
    fake.record([*buffers, "capture", *nodes, "instantiate", *steps, "sync"])
    return by_name(fake.show()["objects"])


def mib(objects, key):
    return [objects[name][key] / MIB for name in "abc"]


def test_copies_and_memsets_are_recorded_where_they_were_redirected_to(fake):
    steps = ["replay", "replay", "redirect-fill 0 b", "redirect-copy 2 c", "replay"]
    objects = record(fake, ["fill 1 a", "write k a", "copy b h"], steps)
    assert mib(objects, "copied_in_bytes") == [2, 3, 1]


def test_a_disabled_node_is_left_out_until_it_is_enabled(fake):
    steps = ["replay", "enable 0 0", "enable 2 0", "replay", "replay", "enable 0 1", "replay"]
    objects = record(fake, ["write one a", "write two b", "copy c h"], steps)
    assert mib(objects, "written_bytes") == [2, 4, 0]
    assert (fake.show()["launches"], mib(objects, "copied_in_bytes")) == (6, [0, 0, 1])
