"""`umtune selftest` against the fake driver's toy pager, which knows nothing of the model."""

import json
import os
import pty
from pathlib import Path

import pytest
from harness import GIB, MIB, by_name, umtune, umtune_json

SIZE, BLOCKS = 32 * MIB, 16
POLICIES = ["none", "host", "device", "accessed-by", "prefer-host", "read-mostly", "prefetch"]


def selftest(fake, *options, quirks="pager", env=None, **more):
    env = {"FAKE_QUIRKS": quirks, **(env or {})}
    return fake.umtune("selftest", f"--size={SIZE}", *options, env=env, **more)


def asked_for_managed(fake):
    return any("MANAGED" in call for call in fake.calls())


def test_each_policy_and_eviction_are_measured_and_the_profile_is_fitted(fake):
    result = json.loads(selftest(fake, "--yes", "--json").stdout)
    cases = by_name(result["cases"])
    assert list(cases) == [*POLICIES, "eviction"]
    assert all(case["agrees"] for case in cases.values())
    moved = [case["measured"]["h2d_bytes"] / SIZE for case in cases.values()]
    assert moved == [1, 0, 1, 0, 0, 1, 1, 2]
    assert cases["eviction"]["measured"]["evictions"] == 1.5 * BLOCKS
    ballast = [call for call in fake.calls() if call.startswith("cuMemAlloc ")]
    assert ballast == [f"cuMemAlloc {GIB - SIZE // 2}"] * 2

    # With the profile, the model gives the measured time of the two cases without advice.
    assert Path(result["path"]).is_relative_to(os.environ["XDG_CACHE_HOME"])
    rows = ["alloc,a", "cpu-write,a", "launch,k", "read,a", "launch,k", "write,a"]
    log = "op,object,offset,bytes\n" + "".join(f"{row},0,{SIZE}\n" for row in rows)
    umtune("import", "-", "-o", fake.recording, input=log)
    predicted = [
        umtune_json("predict", fake.recording, "--machine", result["path"], "--budget", budget)
        for budget in (GIB, SIZE // 2)
    ]
    measured = sum(cases[name]["measured"]["seconds"] for name in ("none", "eviction"))
    assert sum(one["seconds"] for one in predicted) == pytest.approx(measured, rel=0.01)


def test_a_driver_that_differs_from_the_model_fails_and_leaves_the_older_profile(fake):
    profile = fake.folder / "card.machine"
    profile.write_text("older")
    done = selftest(fake, "--yes", "-o", profile, quirks="", status=1)
    assert "6 of 8 cases differ" in done.stderr and done.stdout.count("differs") == 6
    assert done.stdout.count("measured") == done.stdout.count("predicted") == 8
    assert profile.read_text() == "older"


@pytest.mark.parametrize("option", ["--yes", "--program"])
def test_the_lock_refuses_before_the_driver_is_opened(fake, option):
    done = selftest(fake, option, env={"UMTUNE_NO_MANAGED": 1}, status=1)
    assert "UMTUNE_NO_MANAGED" in done.stderr and not fake.calls()


def test_without_a_terminal_it_needs_consent(fake):
    done = selftest(fake, input="y\n", status=1)
    assert "can hang it" in done.stderr and "--yes" in done.stderr
    assert not asked_for_managed(fake)


@pytest.mark.parametrize(("answer", "goes_on"), [("\n", False), ("no\n", False), ("y\n", True)])
def test_on_a_terminal_it_asks(fake, answer, goes_on):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer.encode())
    done = selftest(fake, quirks="pager advice-fails", stdin=terminal, status=1)
    os.close(keyboard)
    os.close(terminal)
    assert "Go on?" in done.stderr and asked_for_managed(fake) == goes_on


@pytest.mark.parametrize(
    ("quirks", "env", "cure"),
    [
        ("no-paging", {}, "--backend pinned"),
        ("pager advice-fails", {}, "host: the driver refused"),
        ("pager", {"FAKE_CUPTI_FAIL": "cuptiSubscribe 39"}, "without Nsight"),
    ],
)
def test_a_lack_stops_it_before_the_card_is_oversubscribed(fake, quirks, env, cure):
    assert cure in selftest(fake, "--yes", quirks=quirks, env=env, status=1).stderr
    assert not [call for call in fake.calls() if call.startswith("cuMemAlloc ")]


@pytest.mark.parametrize("size", ["1M", "3G"])
def test_its_size_is_bounded(fake, size):
    assert "32M and 2G" in fake.umtune("selftest", "--yes", "--size", size, status=2).stderr
