import pytest
from harness import MIB, umtune, umtune_json
from recording.script import Script, picked


def recording(path, sizes, ns=1000, complete=True):
    script = Script()
    for number, (name, size) in enumerate(sizes.items()):
        script.alloc(name, number << 30, size * MIB, site=f"a.cu:{number}")
    script.launch("_Z4stepv", {0: (1, 0, 0)}, ns=ns)
    return script.save(path, complete=complete)


@pytest.fixture
def pair(tmp_path):
    return (
        recording(tmp_path / "a.umt", {"same": 50, "grown": 40, "gone": 10}),
        recording(tmp_path / "b.umt", {"same": 50, "grown": 55, "new\x1b": 5}, ns=1500),
    )


def test_it_lists_the_changes_largest_first(pair):
    result = umtune_json("compare", *pair)
    assert [result[side]["peak_bytes"] for side in ("before", "after")] == [100 * MIB, 110 * MIB]
    assert [picked(row, "name", "status") for row in result["objects"]] == [
        ("grown", "changed"),
        ("gone", "gone"),
        ("new\x1b", "new"),
    ]
    assert result["kernels"][0]["name"] == "step" and not result["regressed"]
    text = umtune("compare", *pair).stdout
    assert "+15.0 MiB" in text and "a.cu:1" in text and "\x1b" not in text
    assert "No object changed" in umtune("compare", pair[0], pair[0]).stdout


def test_a_threshold_sets_the_exit_status(pair):
    umtune("compare", "--max-growth=10%", "--max-slowdown=51", *pair)
    umtune("compare", "--max-growth=0", *reversed(pair))
    assert "peak grew" in umtune("compare", "--max-growth=9.9", *pair, status=3).stderr
    assert umtune_json("compare", "--max-slowdown=49", *pair, status=3)["regressed"]
    umtune("compare", pair[0], status=2)


def test_a_run_that_was_cut_passes_no_threshold(pair, tmp_path):
    cut = recording(tmp_path / "cut.umt", {"same": 50}, complete=False)
    assert "incomplete" in umtune("compare", "--max-growth=5", pair[0], cut, status=1).stderr
