"""`umtune tune` on recordings: what the search promises."""

import tempfile
from pathlib import Path

import pytest
from harness import GIB, MIB, ROOT, by_name, umtune, umtune_json
from hypothesis import given
from hypothesis import strategies as st
from model.cases import BLOCK, Log, hot_and_streamed, predict, tune
from recording.script import PAGE, Script

BACKENDS = ["pinned", "managed", "moving"]
GROUPS = ["csr", "hash", "community", "other"]


def rules(result):
    return [rule["rule"] for rule in result["rules"]]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("backend", ["pinned", "managed"])
def test_a_hot_range_is_split_from_the_streamed_rest(tmp_path, backend, together):
    path = hot_and_streamed(together=together).save(tmp_path)
    result = tune(path, "--backend", backend, "--oversubscribe", 70)
    assert rules(result)[0] == "device table range 12.5%..25%"
    assert 1 <= result["best"]["seconds"] / result["lower_bound_seconds"] < 1.25
    assert all(rule["reason"] for rule in result["rules"])


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_written_plan_predicts_as_the_search_said(tmp_path, backend):
    path = hot_and_streamed(size=333 * MIB).save(tmp_path)
    best = tune(path, "--backend", backend, "--oversubscribe", 45)["best"]
    assert predict(path, "--plan", path.with_suffix(".plan"))["totals"] == best["totals"]


def test_a_plan_serves_ten_times_the_input(tmp_path):
    small = hot_and_streamed(size=128 * MIB, launches=2).save(tmp_path, "small")
    large = hot_and_streamed(size=1280 * MIB, launches=2).save(tmp_path, "large")
    options = ("--backend", "pinned", "--oversubscribe", 50)
    tune(small, *options)
    borrowed = predict(large, *options, "--plan", small.with_suffix(".plan"))
    assert borrowed["seconds"] < 1.05 * tune(large, *options)["best"]["seconds"]


def test_objects_that_never_live_together_share_the_budget(tmp_path):
    """By heat alone `lasting` would stay, and keep out two that are together worth more."""
    log = Log().alloc("lasting", 64 * MIB).launch(reads=["lasting"] * 3)
    for name in ("early", "late"):
        log.alloc(name, 64 * MIB).launch(reads=[name] * 2).free(name)
    result = tune(log.save(tmp_path), "--backend", "pinned", "--budget", 64 * MIB)
    assert rules(result) == ["device early", "device late", "host lasting"]
    assert result["best"]["totals"]["remote_bytes"] == 3 * 64 * MIB


def test_a_small_object_does_not_take_a_block_that_is_worth_more_to_another(tmp_path):
    """A byte of `vector` is hotter than one of `matrix`, but it has only 4 KiB of them."""
    log = Log().alloc("matrix", 2 * BLOCK).alloc("other", 2 * BLOCK).alloc("vector", 4096)
    for _ in range(50):
        log.launch(reads=["matrix"] * 8 + ["other"] + ["vector"] * 16)
    best = tune(log.save(tmp_path), "--backend", "pinned", "--budget", 2 * BLOCK)["best"]
    assert by_name(best["objects"])["matrix"]["remote_bytes"] == 0


@pytest.mark.parametrize(
    ("backend", "extra_reads", "has_rules"),
    [("pinned", 1, False), ("pinned", 4, True), ("moving", 1, True)],
)
def test_rules_that_would_gain_under_a_tenth_are_left_out_unless_they_spare_moves(
    tmp_path, backend, extra_reads, has_rules
):
    """Measured: plans that were to gain 6% ran 1.17 and 1.39 times as long as none."""
    log = Log().alloc("first", 64 * MIB, filled=False).alloc("second", 64 * MIB, filled=False)
    for reads in [["first", "second"]] * 16 + [["second"]] * extra_reads:
        log.launch(reads=reads)
    result = tune(log.save(tmp_path), "--backend", backend, "--budget", 64 * MIB)
    assert (result["baseline"]["totals"]["evictions"] > 0) == (backend == "moving")
    assert (result["best"]["seconds"] < result["baseline"]["seconds"]) == has_rules
    assert ("device second" in rules(result)) == has_rules


def test_allocations_of_one_object_are_placed_apart(tmp_path):
    log = Log().alloc("steady", 64 * MIB)
    for passes in (1, 20):
        log.alloc("level", 64 * MIB).launch(reads=["level"] * passes).free("level")
        log.alloc("gap", 2 * MIB).free("gap")
    log.alloc("level", 64 * MIB).launch(reads=["level"] * 20).free("level")
    path = log.launch(reads=["steady"] * 2).save(tmp_path)
    best = tune(path, "--backend", "pinned", "--budget", 96 * MIB)["best"]
    assert {name: row["remote_bytes"] for name, row in by_name(best["objects"]).items()} == {
        "steady": 2 * 32 * MIB,
        "level": 0,
        "gap": 0,
    }


def test_a_small_hot_range_is_found_in_a_vast_object(tmp_path):
    log = Log().alloc("vast", 1024 * GIB, filled=False)
    for _ in range(3):
        log.launch().row("write", "vast", 700 * GIB, MIB)
    best = tune(log.save(tmp_path), "--backend", "pinned", "--budget", 64 * MIB)["best"]
    assert best["totals"]["remote_bytes"] == 0


def test_phases_that_each_fit_are_prefetched(tmp_path):
    log = Log().alloc("first", 64 * MIB).alloc("second", 64 * MIB)
    for name in ["first", "second"] * 2:
        for _ in range(10):
            log.launch(f"on_{name}", writes=[name])
    result = tune(log.save(tmp_path), "--budget", 64 * MIB)
    assert rules(result) == ["prefetch first", "prefetch second"]
    assert result["best"]["totals"]["faults"] == 0


def test_an_exported_object_stays_inside_the_budget(tmp_path):
    script = Script()
    script.alloc("data", 0, 4 * BLOCK)
    script.event("export", script.alloc("halo", 4 * BLOCK, 2 * BLOCK))
    script.launch("kernel", dict.fromkeys(range(128), (PAGE // 4, 0, 0)))
    path = script.save(tmp_path / "ipc.umt")
    best = tune(path, "--backend", "pinned", "--budget", 4 * BLOCK)["best"]
    assert (best["device_peak_bytes"], best["totals"]["remote_bytes"]) == (4 * BLOCK, 2 * BLOCK)
    assert "exported halo" in " ".join(path.with_suffix(".plan").read_text().split())


@st.composite
def programs(draw):
    """A log over one object of each group, and the names of those that the GPU writes."""
    log, written = Log(), set()
    for group in GROUPS:
        size = draw(st.sampled_from([PAGE, 5 * MIB, 16 * MIB, 41 * MIB]))
        log.alloc(group, size, group, filled=draw(st.booleans()))
    for number in range(draw(st.integers(1, 8))):
        if draw(st.integers(0, 3)) == 0:
            name = draw(st.sampled_from(GROUPS))
            log.free(name).alloc(name, log.sizes[name], name, filled=draw(st.booleans()))
        log.launch(f"kernel{number % 3}")
        for name in draw(st.lists(st.sampled_from(GROUPS), min_size=1, max_size=4)):
            op = draw(st.sampled_from(["read", "read", "write", "atomic", "cpu-read", "cpu-write"]))
            offset = log.sizes[name] * draw(st.integers(0, 3)) // 4
            log.row(op, name, offset, (log.sizes[name] - offset) // draw(st.integers(1, 3)))
            written |= {name} if op in ("write", "atomic") else set()
    return log, written


@given(programs(), st.sampled_from(BACKENDS), st.sampled_from([4, 20, 50]), st.integers(1, 10))
def test_no_plan_beats_the_bound_and_no_rival_the_plan(program, backend, budget_mib, config):
    log, written = program
    options = ("--backend", backend, "--budget", budget_mib * MIB)
    with tempfile.TemporaryDirectory() as folder:
        path = log.save(Path(folder))
        result = tune(path, *options)
        rival = predict(path, *options, "--config", f"adv{config}")
    seconds = result["best"]["seconds"] / (1 + 1e-6)
    assert result["lower_bound_seconds"] <= seconds * (1 + 2e-6)
    assert seconds <= min(rival["seconds"], result["baseline"]["seconds"])
    assert result["best"]["device_peak_bytes"] <= budget_mib * MIB
    for policy, name, *_ in map(str.split, rules(result)):
        assert not (policy == "read-mostly" and name in written)
        assert not (policy == "prefetch" and log.sizes[name] > budget_mib * MIB)


def test_a_long_trace_is_searched_in_part_and_says_so(tmp_path):
    log = Log()
    for _ in range(30_000):
        log.alloc("brief", 8, "csr", filled=False).free("brief")
    for number in range(12):
        log.alloc(f"array{number}", 2 * BLOCK, GROUPS[number % 4]).launch(reads=[f"array{number}"])
    result = tune(log.save(tmp_path), "--budget", 8 * BLOCK)
    assert result["cut_short"]
    assert 11 < result["candidates"] < 20
    assert not tune(hot_and_streamed().save(tmp_path), "--oversubscribe", 50)["cut_short"]


def test_tune_and_the_report_show_the_same_gain():
    options = (ROOT / "examples/louvain.umt", "--oversubscribe", 50)
    tuned, reported = (umtune_json(command, *options) for command in ("tune", "report"))
    assert (tuned["baseline"]["backend"], tuned["best"]["backend"]) == ("moving", "pinned")
    for key in ("baseline", "best", "findings", "plan"):
        assert tuned[key] == reported[key]


def test_a_plan_stands_alone_on_standard_output_and_outlives_a_full_disk(tmp_path):
    options = ("tune", hot_and_streamed(launches=1).save(tmp_path), "--oversubscribe", 50)
    plan = umtune_json(*options)["plan"]
    assert umtune(*options, "-o", "-").stdout == plan
    assert plan in umtune(*options, "-o", "/dev/full", status=1).stderr


def test_a_recording_without_launches_gives_no_plan(tmp_path):
    path = Log().alloc("data", BLOCK).save(tmp_path)
    assert "holds no launch" in umtune("tune", path, status=1).stderr
