"""Programs that allocate, load and launch in every ordinary way. Each checks its own results."""

import json

import pytest
from harness import MIB, TEST_BIN, by_name, umtune, umtune_json

pytestmark = pytest.mark.gpu

ARRAY = 8 * MIB
WRITTEN = {
    **dict.fromkeys(["pitched", "stream_ordered", "pooled", "mapped", "host_pinned"], ARRAY),
    "threads": 4 * ARRAY,
    "cooperative": 2 * 64 * 256 * 4,
    "cluster": ARRAY,
    "large_shared_memory": 256 * 4,
    "texture": ARRAY,
    "heap_and_printf": 256 * 4,
    "reset": 2 * ARRAY,
}
ORDINARY = [TEST_BIN / "ordinary_ways", "variable", "attributes", "range_and_part", "unnamed"]
ORDINARY += ["rare_copies", "host_pooled", *WRITTEN]
LOADERS = ["shared_runtime", "register_limit", "plugin", "nvrtc", "own_context"]
TRACED_GRAPHS = [
    "updated_graph",
    "built_graph",
    "edited_capture",
    "forked_graph",
    "early_start_graph",
]
GRAPHS = [TEST_BIN / "graph_ways", *TRACED_GRAPHS, "child_graph", "allocating_graph"]


def record(folder, *program, **options):
    umtune("record", "-o", folder / "ways.umt", "--", *program, **options)
    shown = umtune_json("show", folder / "ways.umt")
    assert (shown["complete"], shown["traced_share"]) == (True, 1)
    return shown, by_name(shown["objects"])


def test_each_way_to_allocate_and_launch_is_recorded(tmp_path):
    shown, objects = record(tmp_path, *ORDINARY)
    expected = {**WRITTEN, "device_table": MIB, "part": ARRAY // 2, "pool": 0}
    written = {name: objects[name]["written_bytes"] for name in expected}
    assert written == pytest.approx(expected, rel=0.05)
    assert (objects["unnamed@1"]["bytes"], objects["unnamed@2"]["bytes"]) == (ARRAY, MIB)
    assert objects["copied_to"]["copied_in_bytes"] == 2 * ARRAY  # once as zeros
    assert "marked" in json.dumps(shown["phases"])


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_each_way_to_load_is_recorded(tmp_path, loading):
    _, objects = record(
        tmp_path, TEST_BIN / "loading", *LOADERS, env={"CUDA_MODULE_LOADING": loading}
    )
    for name in LOADERS:
        assert objects[name]["written_bytes"] and objects[name]["touched_bytes"] == ARRAY, name


@pytest.mark.parametrize(
    "program",
    [ORDINARY, GRAPHS, [TEST_BIN / "loading", *LOADERS]],
    ids=["ways", "graphs", "loading"],
)
@pytest.mark.parametrize("backend", ["pinned", "moving"])
def test_each_way_works_with_half_of_each_array_on_the_host(tmp_path, program, backend):
    plan, figures = tmp_path / "halves.plan", tmp_path / "run.json"
    plan.write_text(f"umtune-plan 1\nbackend {backend}\nhost * range 50%..100%\n")
    umtune("run", "--plan", plan, "--budget=64M", "--json-file", figures, "--", *program)
    assert json.loads(figures.read_text())["host_peak_bytes"] >= ARRAY // 2


def test_a_graph_that_uses_more_than_the_budget_is_split(tmp_path):
    path = tmp_path / "run.json"
    umtune("run", "--budget=96M", "--json-file", path, "--", GRAPHS[0], "large_graph")
    figures = json.loads(path.read_text())
    assert figures["launches"] == 4 * 80, "a whole graph would count beside its kernels"
    assert figures["h2d_bytes"]


def test_graphs_are_traced_or_else_mark_what_they_point_to(tmp_path):
    done = umtune("record", "-o", tmp_path / "ways.umt", "--", *GRAPHS)
    objects = by_name(umtune_json("show", tmp_path / "ways.umt")["objects"])
    written = {name: objects[name]["written_bytes"] for name in TRACED_GRAPHS}
    assert written == pytest.approx(dict.fromkeys(TRACED_GRAPHS, 2 * ARRAY), rel=0.05)
    assert objects["child_graph"]["guessed"] and objects["allocating_graph"]["guessed"]
    assert "runs untraced in a graph" in done.stderr


def test_separately_compiled_code_runs(tmp_path):
    umtune("record", "-o", tmp_path / "ways.umt", "--", TEST_BIN / "separate")
    (array,) = umtune_json("show", tmp_path / "ways.umt")["objects"]
    assert array["touched_bytes"] == ARRAY


@pytest.mark.alone
def test_trials_find_the_hot_object_of_a_kernel_without_ptx(tmp_path):
    plan = tmp_path / "tuned.plan"
    done = umtune(
        "tune", "--backend=pinned", "--oversubscribe=50", "-o", plan, "--", TEST_BIN / "without_ptx"
    )
    assert "real trials rank the untraced objects" in done.stderr
    assert plan.read_text().split("\ndevice ")[1].startswith("hot")
