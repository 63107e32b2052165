"""`umtune predict`: placement, policies, findings, profiles and what it says of its limits."""

from pathlib import Path

import pytest
from harness import GIB, MIB, by_name, umtune
from model.cases import BLOCK, Log, Program, predict
from recording.script import BASE, MAPPED, PAGE, Script, picked

PINNED = ("--backend", "pinned")
SAMPLE_PROFILE = Path(__file__).with_name("format1.machine")


@pytest.fixture
def two_arrays(tmp_path):
    log = Log().alloc("cold", 64 * MIB, "csr").alloc("hot", 64 * MIB, "hash")
    for _ in range(4):
        log.launch("step", reads=["cold", "hot", "hot", "hot"])
    return log.save(tmp_path)


def sweep(script, blocks, *, first=0, name="kernel", **options):
    pages = range(32 * first, 32 * (first + blocks))
    script.launch(name, dict.fromkeys(pages, (PAGE // 4, 0, 0)), **options)


def remote(result):
    return {row["name"]: row["remote_bytes"] for row in result["objects"]}


def kinds(result):
    return {(finding["kind"], finding["object"]) for finding in result["findings"]}


def test_pinned_is_first_come_first_served(two_arrays):
    result = predict(two_arrays, *PINNED, "--oversubscribe", 25)
    assert picked(result, "source", "backend", "budget_bytes") == ("predicted", "pinned", 96 * MIB)
    assert remote(result) == {"cold": 0, "hot": 12 * 32 * MIB}
    assert picked(result["totals"], "faults", "evictions", "h2d_bytes") == (0, 0, 96 * MIB)


def test_a_typed_device_rule_sets_memory_aside(two_arrays):
    result = predict(two_arrays, *PINNED, "--oversubscribe", 25, "--policy", "hot=device")
    assert remote(result) == {"cold": 4 * 32 * MIB, "hot": 0}


def test_device_and_host_do_the_same_in_both_back_ends(two_arrays):
    options = ("--budget", 64 * MIB, "--policy", "hot=device", "--policy", "cold=host")
    keys = ("faults", "evictions", "h2d_bytes", "d2h_bytes", "remote_bytes")
    for backend in ("pinned", "managed"):
        totals = predict(two_arrays, "--backend", backend, *options)["totals"]
        assert picked(totals, *keys) == (0, 0, 64 * MIB, 0, 256 * MIB)


def test_prefetch_replaces_faults(two_arrays):
    totals = predict(two_arrays, "--policy", "*=prefetch")["totals"]
    assert picked(totals, "faults", "h2d_bytes") == (0, 128 * MIB)


def test_rows_add_up_to_the_totals(two_arrays):
    result = predict(two_arrays, "--oversubscribe", 40)
    for key in ("faults", "evictions", "h2d_bytes", "d2h_bytes"):
        assert result["totals"][key] > 0
        for rows in ("objects", "groups", "kernels"):
            assert sum(row[key] for row in result[rows]) == result["totals"][key]
    assert result["timeline"][-1] == result["totals"]


def test_a_slower_link_takes_longer(two_arrays):
    times = [
        predict(two_arrays, *PINNED, "--policy", "*=host", "--machine", f"pcie{n}")["seconds"]
        for n in (3, 4, 5)
    ]
    assert times[0] == pytest.approx(2 * times[1], rel=0.1)
    assert times[2] == pytest.approx((16 + 2) * 64 * MIB / 51e9, rel=0.1)


def test_findings_name_object_kernel_and_cliff(two_arrays):
    result = predict(two_arrays, "--oversubscribe", 25)
    assert kinds(result) == {("thrashing", "cold"), ("thrashing", "hot"), ("cliff", None)}
    assert "for step" in result["findings"][0]["problem"]
    assert result["cliff_budget_bytes"] == 128 * MIB
    assert kinds(predict(two_arrays)) == {("cliff", None)}


@pytest.mark.parametrize("backend", ["pinned", "managed", "moving"])
def test_the_cliff_is_the_same_from_either_side(two_arrays, backend):
    options = (two_arrays, "--backend", backend, "--oversubscribe")
    assert len({predict(*options, percent)["cliff_budget_bytes"] for percent in (0, 90)}) == 1


def test_ping_pong_and_sparse_use_are_found(tmp_path):
    log = Log().alloc("state", 64 * MIB).alloc("index", 64 * MIB).launch(reads=["state"])
    for _ in range(4):
        log.row("cpu-write", "state", 0, 8).launch().row("write", "state", 0, 8)
    for block in range(32):
        log.row("read", "index", block * BLOCK, 64)
    assert kinds(predict(log.save(tmp_path))) == {("ping-pong", "state"), ("sparse", "index")}


def test_the_curve_rises_as_the_budget_falls(two_arrays):
    curve = predict(two_arrays, *PINNED, "--curve")["curve"]
    times = [point["seconds"] for point in curve]
    assert (len(curve), curve[0]["budget_bytes"]) == (10, 128 * MIB)
    assert times == sorted(set(times))


def test_a_phase_counts_alone_but_starts_warm(tmp_path):
    program = Program(2).load(0)
    program.event("phase_begin", "solve")
    program.load(0, 1).event("phase_end")
    path = program.save(tmp_path / "phases.umt")
    assert predict(path, "--phase", "solve")["totals"]["faults"] == 6
    assert 'no phase "other"' in umtune("predict", path, "--phase", "other", status=1).stderr


def test_pinned_leaves_immovable_memory_on_the_device(tmp_path):
    script = Script()
    script.alloc("pool", 0, 4 * BLOCK, kind=MAPPED)
    script.alloc("data", 4 * BLOCK, 4 * BLOCK)
    sweep(script, 8)
    path = script.save(tmp_path / "mixed.umt")
    assert remote(predict(path, *PINNED, "--budget", 5 * BLOCK)) == {"pool": 0, "data": 3 * BLOCK}


def test_a_long_run_is_folded_without_loss(tmp_path):
    """Its 1.2 million uses of a block are more than a trace keeps apart."""
    script = Script()
    script.alloc("data", 0, 8 * GIB)
    sweep_lines = [f"page\t{BASE // PAGE + 32 * block}\t0\t16\t0\t0" for block in range(4096)]
    script.launch("kernel", {})
    for _ in range(300):
        script.lines += sweep_lines
        script.launch("kernel", {})
    result = predict(script.save(tmp_path / "long.umt"), *PINNED, "--policy", "data=host")
    assert result["totals"]["remote_bytes"] == 300 * 4096 * 64


def test_ranks_share_a_budget(tmp_path):
    paths = []
    for rank in range(2):
        script = Script(rank=rank)
        script.alloc("data", 0, 4 * BLOCK)
        sweep(script, 4)
        paths.append(script.save(tmp_path / f"run.{rank}.umt"))
    result = predict(*paths, *PINNED, "--oversubscribe", 25)
    assert (result["budget_bytes"], remote(result)) == (6 * BLOCK, {"data": 2 * BLOCK})


def test_times_come_from_the_run_without_probes(tmp_path):
    probed, plain = Script(), Script(probes=0)
    for script in (probed, plain):
        script.alloc("data", 0, BLOCK)
    sweep(probed, 1, ns=9_000_000)
    plain.launch("kernel", ns=3_000_000)
    path, times = probed.save(tmp_path / "probed.umt"), plain.save(tmp_path / "plain.umt")
    alone, timed = predict(path, *PINNED), predict(path, *PINNED, "--times", times)
    assert (alone["seconds"], len(alone["notes"])) == (pytest.approx(0.009), 1)
    assert (timed["seconds"], timed["notes"]) == (pytest.approx(0.003), [])
    assert "without probes" in umtune("predict", times, status=1).stderr


def test_untraced_kernels_and_cut_recordings_are_named(tmp_path):
    script = Script()
    data = script.alloc("data", 0, 2 * BLOCK)
    script.event("copy", 0x1000, BASE, 2 * BLOCK, 0, 1000)
    script.launch("gemm", pointed=[data], untraced="it has no PTX")
    result = predict(script.save(tmp_path / "cut.umt", complete=False))
    assert by_name(result["kernels"])["gemm"]["h2d_bytes"] == 2 * BLOCK
    assert ["untraced" in result["notes"][0], "incomplete" in result["notes"][1]] == [True, True]


def test_rules_that_match_nothing_are_reported(two_arrays):
    assert "`host warm` matched" in umtune("predict", two_arrays, "--policy", "warm=host").stderr
    assert "all empty" in umtune("predict", two_arrays, "--config", "adv4", status=2).stderr


def test_text_says_predicted_and_keeps_names_harmless(tmp_path):
    script = Script()
    script.alloc("evil\x1b[2J", 0, 4 * BLOCK)
    text = umtune("predict", script.save(tmp_path / "evil.umt")).stdout
    assert text.startswith("Predicted for the managed back end")
    assert "evil?[2J is allocated but untouched" in text


def test_the_first_profile_format_reads_however_it_was_saved(two_arrays, tmp_path):
    resaved = tmp_path / "resaved"
    resaved.write_bytes(b"\xef\xbb\xbf\r\n" + SAMPLE_PROFILE.read_bytes().replace(b"\n", b" \r\n"))
    options = (*PINNED, "--policy", "*=host", "--machine")
    result = predict(two_arrays, *options, SAMPLE_PROFILE)
    assert result["machine"].startswith("NVIDIA")
    assert predict(two_arrays, *options, resaved) == result


def test_a_profile_may_give_sizes_with_units(two_arrays, tmp_path):
    def predicted(size):
        (tmp_path / "profile").write_text(f"umtune-machine 1\nread_bytes {size}\n")
        options = (*PINNED, "--policy", "*=host", "--machine", tmp_path / "profile")
        return predict(two_arrays, *options)

    assert predicted("1 MiB") == predicted(1 << 20) != predicted("1 GiB")


def test_a_calibrated_card_is_its_recordings_default(tmp_path):
    path = Program(1).load(0).save(tmp_path / "run.umt")
    (tmp_path / "umtune").mkdir()
    (tmp_path / "umtune" / "Test-GPU.machine").write_text("umtune-machine 1\nname mine\n")
    assert " on pcie4," in umtune("predict", path).stdout
    assert " on mine," in umtune("predict", path, env={"XDG_CACHE_HOME": tmp_path}).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("read_bytes 5", "no machine profile"),
        ("umtune-machine 2", "newer than this umtune"),
        ("umtune-machine 1\nread_bytes 0", ":2: read_bytes must be"),
        ("umtune-machine 1\nread_bytes nan", ":2: read_bytes must be"),
        ("umtune-machine 1\n\nspeed 1", ':3: unknown setting "speed"'),
    ],
)
def test_a_bad_profile_is_refused(two_arrays, tmp_path, text, message):
    (tmp_path / "bad").write_text(text)
    assert message in umtune("predict", two_arrays, "--machine", tmp_path / "bad", status=1).stderr


def test_the_worst_findings_of_each_kind_are_shown(tmp_path):
    log = Log()
    for size in range(1, 6):
        log.alloc(f"array{size}", 4 * size * BLOCK)
    log.alloc("idle", 8 * BLOCK)
    for _ in range(3):
        log.launch(reads=[f"array{size}" for size in range(1, 6)])
    text = umtune("predict", log.save(tmp_path), "--oversubscribe", 50).stdout
    subjects = [line.split()[1] for line in text.splitlines() if line.startswith("- ")]
    assert subjects == ["array5", "array4", "array3", "idle", "The"]
    assert "(2 more in --json)" in text


def test_a_ping_pong_that_costs_next_to_nothing_is_no_finding(tmp_path):
    log = Log().alloc("flag", 8).alloc("data", GIB).launch(reads=["data"])
    for _ in range(5):
        log.launch(writes=["flag"]).row("cpu-read", "flag")
    assert kinds(predict(log.save(tmp_path))) == set()


def test_blocks_that_launches_fill_in_parts_are_not_sparse(tmp_path):
    log = Log().alloc("parts", 8 * BLOCK, filled=False)
    for part in range(16):
        log.launch()
        for block in range(8):
            log.row("write", "parts", block * BLOCK + part * BLOCK // 16, BLOCK // 16)
    assert "sparse" not in {kind for kind, _ in kinds(predict(log.save(tmp_path)))}


def test_a_name_in_another_unicode_form_is_named_as_the_cause(tmp_path):
    path = Log().alloc("caf\u00e9", BLOCK).launch(reads=["caf\u00e9"]).save(tmp_path)
    assert "NFC or NFD" in umtune("predict", path, "--policy", "cafe\u0301=host").stderr
    assert not umtune("predict", path, "--policy", "caf\u00e9=host").stderr


def test_a_rule_with_two_ranges_is_refused(two_arrays, tmp_path):
    plan = tmp_path / "a.plan"
    plan.write_text("host hot range 0%..10% range 50%..60%\n")
    assert "takes one range" in umtune("predict", two_arrays, "--plan", plan, status=1).stderr


def test_code_needs_a_budget_that_unified_memory_can_run_in(two_arrays):
    options = ("--backend=pinned", "--budget=1M", "--emit-code")
    assert "too small" in umtune("predict", two_arrays, *options, status=1).stderr


def test_repeated_pages_go_to_the_allocation_that_holds_them_then(tmp_path):
    script = Script()
    for name, launches in (("first", 5), ("second", 3)):
        number = script.alloc(name, 0, 2 * BLOCK)
        for _ in range(launches):
            script.launch("kernel", dict.fromkeys(range(64), (PAGE // 4, 0, 0)))
        script.event("free", number)
    result = predict(script.save(tmp_path / "a.umt"), "--backend=pinned", "--policy=*=host")
    assert [row["remote_bytes"] for row in result["objects"]] == [10 * BLOCK, 6 * BLOCK]
