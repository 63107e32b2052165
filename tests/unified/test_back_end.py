"""The `managed` back end, by the exact calls that reach the fake driver."""

import json

import pytest
from harness import GIB, MIB, PRELOAD, PUPPET, by_name

NO_MANAGED = {"UMTUNE_NO_MANAGED": "1"}
GROUPS = ["csr", "hash", "community", "other"]
FOUR_GROUPS = ["alloc edges 8M csr", "alloc table 6M hash", "alloc labels 4M community"]
FOUR_GROUPS += ["alloc rest 2M", "write move labels", "sum labels"]
# Table II of the Louvain paper.
CONFIGS = {
    "base": "",
    "adv1": "csr hash community other",
    "adv2": "csr",
    "adv3": "hash",
    "adv4": "community",
    "adv5": "other",
    "adv6": "csr community",
    "adv7": "csr other",
    "adv8": "community other",
    "adv9": "csr community other",
    "adv10": "hash community other",
}


def managed_calls(fake):
    return [call.removesuffix(" MANAGED") for call in fake.calls() if call.endswith(" MANAGED")]


def run(fake, script, *options, **more):
    """Returns what it printed, and its advice and prefetches."""
    done = fake.umtune("run", "--backend", "managed", *options, script=script, **more)
    return done, [call for call in managed_calls(fake) if not call.startswith("cuMemAlloc")]


def plan(fake, *lines):
    path = fake.folder / "app.plan"
    path.write_text("\n".join(["umtune-plan 1", *lines, ""]))
    return path


def on_host(number, offset, size):
    where = f"advise #{number}+{offset} {size}"
    return [f"{where} preferred host", f"{where} accessed-by gpu0"]


@pytest.mark.parametrize("config", CONFIGS)
def test_each_configuration_is_table_ii(fake, config):
    done = fake.umtune("run", "--backend", "managed", "--config", config, script=FOUR_GROUPS)
    expected = []
    for number, (group, size) in enumerate(zip(GROUPS, [8, 6, 4, 2], strict=True), 1):
        expected.append(f"cuMemAllocManaged {size * MIB}")
        expected += on_host(number, 0, size * MIB) if group in CONFIGS[config].split() else []
    assert managed_calls(fake) == expected
    assert done.stdout == f"labels: {MIB}\n"


SIZE = 4 * MIB
POLICIES = {
    "none": ([], [], []),
    "host": (on_host(1, 0, SIZE), [], []),
    "prefer-host": (on_host(1, 0, SIZE)[:1], [], []),
    "accessed-by": (on_host(1, 0, SIZE)[1:], [], []),
    "device": ([f"advise #1+0 {SIZE} preferred gpu0"], [f"prefetch #1+0 {SIZE} gpu0"], []),
    "read-mostly": ([], [f"advise #1+0 {SIZE} read-mostly"], []),
    "prefetch": ([], [f"prefetch #1+0 {SIZE} gpu0"], [f"prefetch #1+0 {SIZE} gpu0"]),
}


@pytest.mark.parametrize("policy", POLICIES)
def test_each_policy_makes_its_calls_at_the_right_time(fake, policy):
    """Attaching marks each place in the driver's log."""
    script = ["alloc a 4M", "alloc b 4M", "attach b", "read other b", "attach b"]
    script += ["read use a 1M", "attach b", "read use a"]
    at_birth, at_first_use, at_second_use = POLICIES[policy]
    mark = "attach #2+0 0"
    calls = run(fake, script, "--policy", f"a={policy}")[1]
    assert calls == [*at_birth, mark, mark, *at_first_use, mark, *at_second_use]


def test_ranges_and_what_device_rules_ask_beyond_the_budget(fake):
    rules = plan(fake, "budget 6M", "device a range 0..4M", "device b", "host a")
    calls = run(fake, ["alloc a 8M", "alloc b 4M"], "--plan", rules)[1]
    assert calls == [
        f"advise #1+0 {4 * MIB} preferred gpu0",
        *on_host(1, 4 * MIB, 4 * MIB),
        f"advise #2+0 {2 * MIB} preferred gpu0",
        *on_host(2, 2 * MIB, 2 * MIB),
    ]


def test_a_freed_allocation_gives_its_room_back(fake):
    script = ["repeat 2", "alloc-async a 4M", "free-async a", "end"]
    calls = run(fake, script, "--budget", "4M", "--policy", "a=device")[1]
    assert calls == [f"advise #{number}+0 {SIZE} preferred gpu0" for number in (1, 2)]


def test_small_allocations_share_no_page(fake):
    fake.umtune("run", "--backend", "managed", script=["alloc a 100"])
    assert int(managed_calls(fake)[0].split()[1]) % 4096 == 0


def test_advice_and_prefetches_go_to_the_gpu_and_stream_in_use(fake):
    script = ["device 1", "route per-thread", "alloc a 4M", "read use a"]
    calls = run(fake, script, "--policy", "a=device", env={"FAKE_GPUS": 2})[1]
    assert calls == [f"advise #1+0 {SIZE} preferred gpu1", f"prefetch #1+0 {SIZE} per-thread gpu1"]


def test_a_prefetch_precedes_each_replay_of_a_graph_and_stays_out_of_it(fake):
    script = ["alloc a 4M", "capture", "write fill a", "instantiate", "replay", "replay", "sum a"]
    done, calls = run(fake, script, "--policy", "a=prefetch")
    assert calls == [f"prefetch #1+0 {SIZE} gpu0"] * 2
    assert done.stdout == f"a: {2 * MIB}\n"


def test_an_exported_object_stays_device_memory(fake):
    script = ["alloc shared 4M", "export shared", "alloc a 4M", "try export a"]
    done = fake.umtune(
        "run", "--backend", "managed", "--plan", plan(fake, "exported shared"), script=script
    )
    assert managed_calls(fake) == [f"cuMemAllocManaged {SIZE}"]
    assert done.stdout.count("export: error") == 1 and "`exported a`" in done.stderr


@pytest.mark.parametrize("percent", [0, 10, 30, 50, 70])
@pytest.mark.parametrize(("quirks", "headroom"), [("", 0), ("display", 256 * MIB)])
def test_ballast_leaves_the_budget(fake, percent, quirks, headroom):
    figures = fake.folder / "run.json"
    options = ["--oversubscribe", percent, "--json-file", figures]
    run(fake, ["alloc a 120M", "alloc b 80M"], *options, env={"FAKE_QUIRKS": quirks})
    budget = 2 * MIB * (100 - percent)
    result = json.loads(figures.read_text())
    assert (result["backend"], result["budget_bytes"]) == ("managed", budget)
    assert result["ballast_bytes"] == GIB - budget - headroom


def test_ballast_goes_by_what_is_really_free(fake):
    env = {"FAKE_QUIRKS": "busy-neighbour"}
    fake.umtune("run", "--backend", "managed", "--budget", "100M", script=["alloc a 1M"], env=env)
    assert f"cuMemAlloc {(512 - 100) * MIB}" in fake.calls()


def test_a_budget_that_the_card_cannot_give_is_named(fake):
    done = run(fake, ["alloc a 1M"], "--budget", "2G")[0]
    assert "only 1.00 GiB" in done.stderr and "2.00 GiB" in done.stderr


def test_without_a_limit_there_is_no_ballast(fake):
    rules = plan(fake, "backend managed", "budget 4M", "host a")
    fake.umtune("run", "--plan", rules, script=["alloc a 4M"])
    calls = fake.calls()
    assert f"cuMemAllocManaged {SIZE} MANAGED" in calls
    assert not [call for call in calls if call.startswith("cuMemAlloc ")]


@pytest.mark.parametrize("env", [{}, NO_MANAGED])
def test_a_dry_run_prints_the_calls_and_makes_none(fake, env):
    options = ["--dry-run", "--budget", "10M", "--config", "adv7", "--policy", "labels=prefetch"]
    done = fake.umtune("run", *options, script=FOUR_GROUPS, env=env)
    printed = [line.split(": ")[2] for line in done.stderr.splitlines() if "dry run:" in line]
    advice = ["PREFERRED_LOCATION, host", "ACCESSED_BY, GPU 0"]
    assert printed == [
        f"cuMemAdvise_v2({name} + 0, {size * MIB}, CU_MEM_ADVISE_SET_{kind}) "
        f"[group {group}, policy host]"
        for name, size, group in [("edges", 8, "csr"), ("rest", 2, "other")]
        for kind in advice
    ] + [f"cuMemPrefetchAsync_v2(labels + 0, {SIZE}, GPU 0) [group community, policy prefetch]"]
    taken = [call for call in fake.calls() if call.startswith("cuMem") or "MANAGED" in call]
    assert taken == [f"cuMemAlloc {size * MIB}" for size in (8, 6, 4, 2)]
    assert done.stdout == f"labels: {MIB}\n"


def test_the_lock_holds_when_the_library_is_asked_directly(fake):
    env = {"LD_PRELOAD": PRELOAD, "UMTUNE_BACKEND": "managed", **NO_MANAGED}
    done = fake.run(PUPPET, *FOUR_GROUPS, env=env)
    assert "UMTUNE_NO_MANAGED" in done.stderr and not managed_calls(fake)


def test_no_plan_prefetches_a_terabyte_past_the_budget(fake):
    script = ["alloc a 1T", "read peek a 512G 1M", "resident"]
    done, calls = run(fake, script, "--budget=64M", "--host-budget=1T", "--policy=a=prefetch")
    assert [int(call.split()[2]) for call in calls] == [32 * MIB] * 2
    assert int(done.stdout.split()[0]) < 200 * 1024


def test_bytes_that_cannot_move_count_against_the_budget_and_are_shown(fake):
    script = ["alloc-mapped fixed 4M", "alloc-managed own 2M", "alloc plain 4M"]
    options = ["--budget", "8M", "--policy", "*=device", "-o", fake.recording]
    assert run(fake, script, *options)[1] == [
        f"advise #1+0 {2 * MIB} preferred gpu0",
        f"advise #2+0 {2 * MIB} preferred gpu0",
        *on_host(2, 2 * MIB, 2 * MIB),
    ]
    shown = fake.show()
    assert (shown["peak_bytes"], shown["immovable_bytes"]) == (10 * MIB, 4 * MIB)
    assert by_name(shown["objects"])["own"]["kind"] == "managed"


def test_a_card_that_cannot_page_is_offered_pinned(fake):
    done, calls = run(fake, ["alloc a 1M"], env={"FAKE_QUIRKS": "no-paging"}, status=1)
    assert "cannot page" in done.stderr and "--backend pinned" in done.stderr
    assert "measured" not in done.stderr and not calls


def test_failed_advice_is_one_warning_and_no_error_of_the_program(fake):
    done, calls = run(fake, FOUR_GROUPS, "--config", "adv1", env={"FAKE_QUIRKS": "advice-fails"})
    assert len(calls) == 8 and done.stderr.count("the driver refused") == 1
    assert done.stdout == f"labels: {MIB}\n"


def test_a_plan_overrides_own_advice_only_where_it_has_a_rule(fake):
    script = ["alloc-managed a 4M", "alloc-managed b 4M", "stream", "advise a 1", "prefetch a"]
    script += ["advise b 1", "advise-v1 3 -1 b", "prefetch-v1 0 b", "batch Prefetch a b"]
    done, calls = run(fake, script, "--policy", "a=host")
    assert calls == [
        *on_host(1, 0, SIZE),
        f"advise #2+0 {SIZE} read-mostly",
        f"advise #2+0 {SIZE} preferred host",
        f"prefetch #2+0 {SIZE} gpu0",
        f"prefetch #2+0 {SIZE} host",
    ]
    assert done.stderr.count("overrides") == 1 and "prefetches for a;" in done.stderr


def test_pinned_leaves_own_managed_memory_to_the_driver_and_says_so(fake):
    done = fake.umtune("run", "--policy", "a=host", script=["alloc-managed a 4M", "advise a 1"])
    assert managed_calls(fake) == [f"cuMemAllocManaged {SIZE}", f"advise #1+0 {SIZE} read-mostly"]
    assert "--backend managed" in done.stderr
