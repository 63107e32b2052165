"""Cases that went wrong for the users of similar tools."""

from harness import GIB, MIB, by_name, umtune
from model.cases import BLOCK, PREFETCH, Log, Program, predict, tune
from recording.script import BASE, MANAGED, MAPPED, PAGE, Script


def whole(first, blocks):
    return dict.fromkeys(range(32 * first, 32 * (first + blocks)), (PAGE // 4, 0, 0))


def test_a_terabyte_of_which_a_megabyte_is_touched(tmp_path):
    log = Log().alloc("vast", 1024 * GIB, filled=False).launch().row("write", "vast", GIB, MIB)
    path = log.save(tmp_path)
    result = tune(path, "--budget", GIB)
    assert not [rule for rule in result["rules"] if rule["policy"] == "prefetch"]
    assert result["best"]["device_peak_bytes"] <= 2 * BLOCK
    assert [finding["kind"] for finding in result["findings"]] == ["untouched"]


def test_bytes_that_cannot_move_are_counted_and_shown(tmp_path):
    script = Script()
    script.alloc("pool", 0, 4 * BLOCK, kind=MAPPED)
    script.alloc("plain", 4 * BLOCK, 2 * BLOCK)
    script.alloc("managed", 6 * BLOCK, 2 * BLOCK, kind=MANAGED)
    script.launch("kernel", whole(0, 8))
    path = script.save(tmp_path / "mixed.umt")
    result = predict(path, "--budget", 5 * BLOCK)
    assert (result["immovable_bytes"], result["totals"]["evictions"]) == (4 * BLOCK, 3)
    assert "8.00 MiB cannot leave the GPU" in umtune("predict", path).stdout
    assert "cannot leave the GPU" in umtune("predict", path, "--budget", BLOCK, status=1).stderr


def test_a_plan_overrides_own_advice_only_where_it_names_it(tmp_path):
    program = Program(2).hint(PREFETCH)
    program.alloc("second", 2 * BLOCK, 2 * BLOCK, kind=MANAGED)
    program.event("hint", PREFETCH, BASE + 2 * BLOCK, 2 * BLOCK, 0)
    path = program.touch(range(128)).save(tmp_path / "own.umt")
    own, ruled = predict(path), predict(path, "--policy", "array=none")
    assert [row["faults"] for row in own["objects"]] == [0, 0]
    assert [row["faults"] for row in ruled["objects"]] == [12, 0]
    assert set(ruled["notes"]) - set(own["notes"]) == {
        "The plan replaces the program's own advice for array."
    }


def test_each_kernel_is_charged_for_its_own_arrays(tmp_path):
    log = Log().alloc("first", 8 * MIB).alloc("second", 24 * MIB)
    log.launch("one", reads=["first"]).launch("two", reads=["second"])
    kernels = by_name(predict(log.save(tmp_path))["kernels"])
    assert [kernels[name]["h2d_bytes"] for name in ("one", "two")] == [8 * MIB, 24 * MIB]


def test_of_two_call_sites_the_one_that_thrashes_is_named(tmp_path):
    log = Log().alloc("setup@1", 16 * MIB).alloc("solve@1", 64 * MIB)
    log.launch("prepare", reads=["setup@1"])
    for _ in range(3):
        log.launch("iterate", reads=["solve@1"])
    findings = predict(log.save(tmp_path), "--budget", 48 * MIB)["findings"]
    (finding,) = (one for one in findings if one["kind"] == "thrashing")
    assert finding["object"] == "solve@1"
    assert "for iterate" in finding["problem"]


def test_ping_pong_in_data_that_fit_is_found_and_cured(tmp_path):
    log = Log().alloc("mesh", 64 * MIB).alloc("counter", 4096).launch("build", reads=["mesh"] * 9)
    for _ in range(200):
        log.row("cpu-write", "counter", 0, 8).launch("step").row("atomic", "counter", 0, 8)
    path = log.save(tmp_path)
    result = tune(path)
    (finding,) = (one for one in result["findings"] if one["kind"] == "ping-pong")
    assert (finding["object"], "`host`" in finding["cure"]) == ("counter", True)
    assert "host counter" in [rule["rule"] for rule in result["rules"]]
    assert predict(path, "--policy", "counter=host")["totals"]["faults"] < 200
