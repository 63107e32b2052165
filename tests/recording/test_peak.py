import json
import random
import re

from harness import MIB, umtune, umtune_json
from recording.script import HOST, PAGE, PART, Script, imported, picked


def at_peak(*paths, keys=("name", "bytes")):
    return [picked(row, *keys) for row in umtune_json("show", "--at-peak", *paths)["at_peak"]]


def allocations(*paths):
    rows = umtune_json("show", "--at-peak", "--by=allocation", *paths)["allocations_at_peak"]
    return [(row["name"], row["bytes"] / MIB) for row in rows]


def test_it_lists_what_is_alive_at_that_one_moment(tmp_path):
    script = Script()
    script.event("free", script.alloc("early", 0, 9 * MIB))
    script.alloc("pinned", 64 * MIB, 32 * MIB, kind=HOST)
    script.alloc("many", 0, 2 * MIB, site="a.cu:7")
    script.alloc("many", 2 * MIB, 4 * MIB)
    script.event("free", script.alloc("brief", 8 * MIB, 5 * MIB))
    script.alloc("late", 8 * MIB, MIB)
    path = script.save(tmp_path / "a.umt")
    rows = at_peak(path, keys=("name", "bytes", "allocations", "site"))
    assert rows == [("many", 6 * MIB, 2, "a.cu:7"), ("brief", 5 * MIB, 1, "")]
    assert at_peak(path, path) == [("many", 12 * MIB), ("brief", 10 * MIB)]
    text = umtune("show", "--at-peak", "--top=1", path).stdout
    assert "54.5%" in text and "a.cu:7" in text and "1 more with 5.00 MiB" in text
    assert "100.0%" in umtune("show", "--at-peak", "--by=group", path).stdout
    assert allocations(path) == [("brief", 5), ("many", 4), ("many", 2)]
    assert allocations(path, path) == [("brief", 5)] * 2 + [("many", 4)] * 2 + [("many", 2)] * 2
    assert "add --at-peak" in umtune("show", "--by=allocation", path, status=2).stderr


def test_a_pool_shows_its_parts_when_it_is_fullest(tmp_path):
    script = Script()
    pool = script.alloc("pool", 0, 16 * MIB)
    script.event("free", script.alloc("small", 0, MIB, kind=PART))
    script.alloc("weights", 0, 8 * MIB, kind=PART)
    script.alloc("gradients", 8 * MIB, 6 * MIB, kind=PART)
    script.event("free", pool)
    assert at_peak(script.save(tmp_path / "a.umt")) == [
        ("weights", 8 * MIB),
        ("gradients", 6 * MIB),
        ("pool", 2 * MIB),
    ]


def test_tensors_have_a_peak_of_their_own(tmp_path):
    script = Script()
    script.alloc("line", 0, 16 * MIB)
    script.alloc("line", 64 * MIB, MIB)  # a library's own, made by the same line
    script.alloc("unnamed", 0, 4 * MIB, kind=PART)
    layers = [script.alloc("layer", at * MIB, 5 * MIB, kind=PART) for at in (4, 9)]
    script.launch("k")
    for layer in layers:
        script.event("free", layer)
    script.alloc("line", 16 * MIB, 8 * MIB)
    script.alloc("late", 16 * MIB, 7 * MIB, kind=PART)
    script.alloc("weight", 0, 4 * MIB, kind=PART, group="weights", site="a.py:3")
    path = script.save(tmp_path / "a.umt")
    assert allocations(path) == [("layer", 5), ("layer", 5), ("weight", 4), ("line", 1)]
    assert at_peak(path, keys=("name", "bytes", "rest_of_pool")) == [
        ("line", 13 * MIB, True),
        ("late", 7 * MIB, False),
        ("weight", 4 * MIB, False),
        ("line", MIB, False),
    ]
    text = umtune("show", "--at-peak", "--by=allocation", path).stdout
    assert "without the rest of pools, 15.0 MiB, before any launch" in text
    assert re.search(r"\nweight +weights +4.00 MiB +26.7% .* a.py:3\n", text)
    text = umtune("show", "--at-peak", "--by=group", path).stdout
    assert re.search(r"\nother +8.00 MiB", text)
    assert "The rest of pools is 13.0 MiB (52.0%); line has the most" in text


def test_a_tensor_in_several_mappings_is_one(tmp_path):
    script = Script()
    mappings = [script.alloc("pool", at * MIB, 20 * MIB) for at in range(0, 80, 20)]
    for name, pieces in [
        ("t", [(0, 4)]),
        ("t", [(4, 16), (20, 20), (40, 5)]),
        ("t", [(45, 15)]),
        ("t", [(60, 1)]),
        ("weight", [(4, 16), (20, 20), (40, 5)]),
    ]:
        for at, size in pieces:
            script.alloc(name, at * MIB, size * MIB, kind=PART)
        script.launch("k", pointed=[(mappings[0], 4 * MIB)], untraced="no PTX")
    path = script.save(tmp_path / "a.umt")
    assert allocations(path) == [("weight", 41), ("t", 15), ("t", 4), ("t", 1)]
    rows = at_peak(path, keys=("name", "allocations", "unused_bytes"))
    assert rows[:2] == [("weight", 1, 0), ("t", 3, 20 * MIB)]


def test_tensors_in_neighbouring_segments_stay_two(tmp_path):
    script = Script()
    for at in (0, 16 * MIB):
        script.alloc("pool", at, 16 * MIB)
        script.event("free", script.alloc("old", at, MIB, kind=PART))
    for at in (0, 16 * MIB):
        script.alloc("t", at, 16 * MIB, kind=PART)
    assert allocations(script.save(tmp_path / "a.umt")) == [("t", 16), ("t", 16)]


def test_what_a_lasting_peak_needs_later_is_not_unused(tmp_path):
    script = Script()
    for number, name in enumerate(["early", "late", "never"]):
        script.alloc(name, number * MIB, MIB)
    for pages in [[0]] * 10 + [[0, MIB // PAGE]] * 10:
        script.launch("k", dict.fromkeys(pages, (1, 0, 0)))
    path = script.save(tmp_path / "a.umt")
    assert dict(at_peak(path, keys=("name", "unused_bytes"))) == {
        "early": 0,
        "late": 0,
        "never": MIB,
    }
    assert "after launch 11:" in umtune("show", "--at-peak", path).stdout


def test_only_what_is_known_to_lie_long_unused_is_marked(tmp_path):
    def unused(**launch):
        script = Script()
        for number, name in enumerate(["busy", "idle", "pointed"]):
            script.alloc(name, number * MIB, MIB)
        script.launch("all", dict.fromkeys(range(3 * MIB // PAGE), (1, 0, 0)))
        script.alloc("scratch", 4 * MIB, PAGE)
        for _ in range(30):
            script.launch("one", {0: (1, 0, 0), 4 * MIB // PAGE: (1, 0, 0)})
            script.launch("closed", untraced="no PTX", **launch)
        return dict(at_peak(script.save(tmp_path / "a.umt"), keys=("name", "unused_bytes")))

    assert unused(pointed=[2]) == {"busy": 0, "idle": MIB, "pointed": 0, "scratch": 0}
    assert not any(unused().values())


def test_a_long_history_is_cut_down_but_keeps_its_peak(tmp_path):
    chance, live, rows = random.Random(1), set(), []
    for _ in range(200_000):
        number = chance.randrange(1500)
        size = chance.randrange(1, 1 << 20)
        rows.append(f"free,o{number},," if number in live else f"alloc,o{number},0,{size}")
        live ^= {number}
    path = imported(tmp_path, "\n".join(rows))
    shown = json.loads(umtune("export", "--format=timeline", path).stdout)
    stack = shown["stack"]
    assert stack["calls"] == 200_000 and stack["calls_per_period"] > 1
    assert sum(band["objects"] for band in stack["bands"]) == 1500

    def held(band):
        steps = zip(band["steps"][::3], band["steps"][1::3], strict=True)
        return [0, *(size for call, size in steps if call <= stack["peak_call"])][-1]

    assert sum(map(held, stack["bands"])) == shown["peak_bytes"]
    assert sum(row["bytes"] for row in shown["at_peak"]) == shown["peak_bytes"]
