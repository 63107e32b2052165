import json
import random

from harness import MIB, umtune, umtune_json
from recording.script import HOST, PAGE, PART, Script, imported, picked


def at_peak(*paths, keys=("name", "bytes")):
    return [picked(row, *keys) for row in umtune_json("show", "--at-peak", *paths)["at_peak"]]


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
        return [0, *(size for call, size in steps if call <= stack["peak"][0])][-1]

    assert sum(map(held, stack["bands"])) == shown["peak_bytes"]
    assert sum(row["bytes"] for row in shown["at_peak"]) == shown["peak_bytes"]
