"""The model of `moving`, and of kernels that are untraced."""

import pytest
from harness import GIB, MIB, by_name, umtune, umtune_json
from model.cases import Log, predict, tune
from recording.script import PART, Script

LAYERS, LAYER_BYTES, PASSES = 32, 128 * MIB, 12
HALF = ("--machine", "pcie5", "--budget", 2 * GIB)


def chain(folder, pass_ms, layout="apart"):
    """Matrix products in a library, each with its own weights, that take so long in memory."""
    script = Script()
    offsets = range(0, LAYERS * LAYER_BYTES, LAYER_BYTES)
    if layout == "apart":
        weights = [script.alloc("weights", offset, LAYER_BYTES) for offset in offsets]
    else:
        pool = script.alloc("pool", 0, LAYERS * LAYER_BYTES)
        weights = [(pool, offset) for offset in offsets]
    for offset in offsets if layout == "tensors" else ():
        script.alloc("weights", offset, LAYER_BYTES, kind=PART)
    for layer in weights * PASSES:
        script.launch(
            "gemm", pointed=[layer], untraced="no PTX", ns=pass_ms * 1e6 / LAYERS, blocks=1024
        )
    return script.save(folder / "chain.umt")


def layers(folder, reads, passes=4):
    log = Log()
    for layer in range(8):
        log.alloc(f"layer{layer}", 32 * MIB)
    for layer in [*range(8)] * passes:
        log.launch("product", reads=[f"layer{layer}"] * reads)
    return log.save(folder)


@pytest.mark.parametrize(
    ("in_memory_ms", "pinned_ms", "moving_ms"),
    [(1.2, 42.8, 46.2), (2.9, 85.5, 45.2), (22.9, 683, 66.1), (101.3, 4374, 132.6)],
)
def test_the_chain_is_predicted_as_an_h200_ran_it(tmp_path, in_memory_ms, pinned_ms, moving_ms):
    """Milliseconds a pass, measured with 1, 512, 4,096 and 16,384 rows."""
    path = chain(tmp_path, in_memory_ms)
    for backend, measured in (("pinned", pinned_ms), ("moving", moving_ms)):
        result = predict(path, "--backend", backend, *HALF)
        least, likely, most = (
            result[f"{key}elapsed_seconds"] * 1000 / PASSES for key in ("least_", "", "most_")
        )
        assert 1 / 1.8 < likely / measured < 1.8
        assert backend == "moving" or least < measured < most


def test_data_that_are_reused_move_and_stay_clean(tmp_path):
    options = (layers(tmp_path, reads=20), "--budget", 128 * MIB)
    moving, pinned = (predict(*options, "--backend", name) for name in ("moving", "pinned"))
    moved_in, moved_out = (
        moving["totals"][key] - pinned["totals"][key] for key in ("h2d_bytes", "d2h_bytes")
    )
    assert moving["elapsed_seconds"] < pinned["elapsed_seconds"] / 3
    assert moving["device_peak_bytes"] <= 128 * MIB
    assert moved_in >= 3 * 128 * MIB
    assert 0 < moved_out <= 128 * MIB


def test_data_that_are_read_once_get_the_best_fixed_plan(tmp_path):
    path = layers(tmp_path, reads=1)
    options = ("--budget", 128 * MIB, "--backend")
    result = tune(path, *options, "moving")
    assert result["best"]["totals"] == tune(path, *options, "pinned")["best"]["totals"]
    assert result["best"]["totals"]["evictions"] == 0


def test_a_plan_carries_reuse_and_lets_data_move(tmp_path):
    path = layers(tmp_path, reads=20)
    result = tune(path, "--backend", "moving", "--budget", 128 * MIB)
    lines = [line.split() for line in path.with_suffix(".plan").read_text().splitlines()]
    reuse = {words[1]: float(words[3]) for words in lines if words[:1] == ["reuse"]}
    assert reuse == {"*": pytest.approx(20, rel=0.05)}
    assert result["best"]["totals"]["evictions"] > 0
    assert result["best"]["elapsed_seconds"] < 2 * result["lower_bound_seconds"]


def test_reuse_lines_are_few_and_short_and_tell_kernels_apart(tmp_path):
    script = Script()
    arrays = [script.alloc(f"a{i}", i * 32 * MIB, 32 * MIB) for i in range(6)]
    head, tail = "_Z" + "h" * 62, "t" * 24
    names = [f"{head}first{tail}", f"{head}second{tail}", f"{head}third{tail}3"]
    for index in [0, 1, 2] * 4:
        pages = dict.fromkeys(range(index * 1024, (index + 1) * 1024), (64 * 16384, 0, 0))
        script.launch(names[index], pages, pointed=arrays, blocks=4096)
    path = script.save(tmp_path / "a.umt")
    tune(path, "--backend", "moving", "--budget", 96 * MIB)
    lines = [line.split() for line in path.with_suffix(".plan").read_text().splitlines()]
    patterns = [*names[:2], f"{head}*{tail[1:]}3"]
    assert [(w[1], w[2], float(w[3]) > 10) for w in lines if w[:1] == ["reuse"]] == [
        *((f"a{i}", patterns[i // 2], True) for i in range(6)),
        *(("*", pattern, False) for pattern in patterns),
    ]


def test_what_prefers_the_host_starts_there_and_may_come_in(tmp_path):
    log = Log().alloc("late", 32 * MIB, filled=False).alloc("other", 64 * MIB, filled=False)
    path = log.launch(reads=["other"] * 20).save(tmp_path, "start")
    options = ("--backend", "moving", "--budget", 64 * MIB, "--policy", "late=prefer-host")
    totals = predict(path, *options)["totals"]
    assert totals["remote_bytes"] == totals["h2d_bytes"] == 0
    for _ in range(4):
        log.launch("later", reads=["late"] * 20)
    late = by_name(predict(log.save(tmp_path), *options)["objects"])["late"]
    assert late["h2d_bytes"] == 32 * MIB


def test_arrays_that_are_read_and_written_together_share_the_host(tmp_path):
    log = Log().alloc("a", 256 * MIB, filled=False).alloc("b", 256 * MIB, filled=False)
    log.launch(reads=["a"], writes=["b"]).launch(reads=["b"], writes=["a"])
    result = tune(log.save(tmp_path), "--backend", "pinned", "--oversubscribe", 50)
    assert {row["remote_bytes"] for row in result["best"]["objects"]} == {256 * MIB}
    assert result["best"]["seconds"] < 0.7 * result["baseline"]["seconds"]


def test_the_policy_prefetches_under_managed_where_a_plan_gives_reuse(tmp_path):
    path, plan = layers(tmp_path, reads=20), tmp_path / "reuse.plan"
    plan.write_text("backend managed\nreuse layer* product 20\n")
    faults = [
        predict(path, "--budget", 128 * MIB, *options)["totals"]["faults"]
        for options in ((), ("--plan", plan))
    ]
    assert faults[1] < faults[0] / 2


@pytest.mark.parametrize("backend", ["pinned", "moving"])
def test_room_is_made_for_memory_that_cannot_move(tmp_path, backend):
    script = Script()
    script.alloc("early", 0, 64 * MIB)
    script.alloc("mapped", 64 * MIB, 32 * MIB, kind=3)
    result = predict(script.save(tmp_path / "a.umt"), "--backend", backend, "--budget", 64 * MIB)
    assert result["device_peak_bytes"] == 64 * MIB
    assert by_name(result["objects"])["early"]["d2h_bytes"] == 32 * MIB


@pytest.mark.parametrize("backend", ["pinned", "managed", "moving"])
def test_streams_overlap_as_they_were_recorded(tmp_path, backend):
    script = Script()
    script.alloc("data", 0, MIB)
    for stream in (0, 1):
        script.launch("kernel", {}, ns=10**7, stream=stream)
    result = predict(script.save(tmp_path / "a.umt"), "--backend", backend)
    assert (result["seconds"], result["elapsed_seconds"]) == pytest.approx((0.02, 0.01))
    assert "\nSome of this work runs at once" in umtune("predict", tmp_path / "a.umt").stdout


def test_a_plan_is_safe_whatever_an_untraced_kernel_does(tmp_path):
    """`opaque` is likely the hotter, but if its kernel only computes, moving `table` out for it
    would lose."""
    script = Script()
    script.alloc("table", 0, 64 * MIB)
    opaque = script.alloc("opaque", 64 * MIB, 64 * MIB)
    script.launch("lookup", dict.fromkeys(range(1024), (8 * 16384, 0, 0)), blocks=4096)
    script.launch("gemm", pointed=[opaque], untraced="no PTX", ns=10**6, blocks=1024)
    path = script.save(tmp_path / "a.umt")
    options = ("--backend", "pinned", "--machine", "pcie5", "--budget", 64 * MIB)
    none = predict(path, *options)
    bold = predict(path, *options, "--policy", "table=host")
    assert bold["elapsed_seconds"] < none["elapsed_seconds"]
    assert bold["least_elapsed_seconds"] > 2 * none["least_elapsed_seconds"]
    best = tune(path, *options)["best"]
    assert best["least_elapsed_seconds"] <= 1.05 * none["least_elapsed_seconds"]
    assert "the run takes from" in umtune("predict", path, *options).stdout


def test_a_short_untraced_kernel_uses_the_front_of_a_large_buffer(tmp_path):
    script = Script()
    pointed = [script.alloc("weights", 0, 8 * MIB), script.alloc("scratch", 8 * MIB, GIB)]
    script.launch("gemm", pointed=pointed, untraced="no PTX", ns=20_000, blocks=1024)
    path = script.save(tmp_path / "a.umt")
    options = ("--backend=pinned", "--machine=pcie5", "--budget", 520 * MIB)
    assert predict(path, *options)["totals"]["remote_bytes"] == 0
    assert predict(path, *options, "--policy=weights=host")["totals"]["remote_bytes"] == 8 * MIB


def blocked_factorisation(folder, panels=32):
    """Each product reads a scratch panel, and updates all of one matrix from its pointer on."""
    script, size = Script(), 4 * GIB
    matrix, scratch = script.alloc("matrix", 0, size), script.alloc("scratch", size, 64 * MIB)
    for panel in range(panels):
        pointed = [scratch, (matrix, panel * size // panels)]
        ns = 9e6 * (1 - panel / panels) ** 2
        script.launch("gemm", pointed=pointed, untraced="no PTX", ns=ns, blocks=1024)
    return script.save(folder / "factor.umt")


def test_moves_that_rest_on_a_guess_of_reach_lose_to_a_fixed_plan(tmp_path):
    path = blocked_factorisation(tmp_path)
    moving = tune(path, *HALF, "--backend=moving")["best"]
    kept = umtune_json("tune", path, *HALF)
    assert moving["elapsed_seconds"] < kept["best"]["elapsed_seconds"] / 1.1
    assert moving["most_elapsed_seconds"] > 5 * moving["elapsed_seconds"]
    assert kept["best"]["backend"] == kept["baseline"]["backend"] == "pinned"
    assert "so this one is safer" in umtune("tune", path, *HALF).stdout


@pytest.mark.parametrize("layout", ["apart", "tensors", "carved"])
def test_a_chain_of_untraced_products_gets_moves(tmp_path, layout):
    """Only where nothing tells how one allocation is carved up can a pointer reach further."""
    best = umtune_json("tune", chain(tmp_path, 22.9, layout), *HALF)["best"]
    assert best["backend"] == "moving"
    assert (best["most_elapsed_seconds"] > 2 * best["elapsed_seconds"]) == (layout == "carved")
