"""`umtune doctor` on machines that lack one thing each."""

import json
import re

import pytest
from harness import umtune

MAPPING = {"pinned", "moving"}
USES = {"record", "managed", *MAPPING}
FRAMEWORKS = {"python", "pytorch", "cupy", "jax"}  # whatever this machine has


def examine(fake, **env):
    """Returns the text of every check, and the topics that failed."""
    checks = json.loads(fake.umtune("doctor", "--json", env=env).stdout)["checks"]
    checks = [check for check in checks if check["topic"] not in FRAMEWORKS]
    assert not [call for call in fake.calls() if "anaged" in call]
    texts = {check["topic"]: check["text"] for check in checks}
    return texts, {check["topic"] for check in checks if not check["ok"]}


def toolkit(fake):
    major, minor = re.search(r"CUDA (\d+)\.(\d+)", examine(fake)[0]["toolkit"]).groups()
    return int(major), int(minor)


def test_a_sound_machine_passes_every_check(fake):
    texts, failed = examine(fake)
    assert texts.keys() == {"gpu", "link", "driver", "toolkit", "paging", "cupti", "lock", *USES}
    assert not failed and "Fake GPU, 1.00 GiB, compute capability 9.0" in texts["gpu"]
    table = fake.umtune("doctor").stdout.splitlines()[: len(texts)]
    assert [line.split()[:2] for line in table] == [[topic, "ok"] for topic in texts]


@pytest.mark.parametrize(
    ("env", "failing", "topic", "cure"),
    [
        ({"UMTUNE_NO_MANAGED": 1}, {"managed"}, "managed", "--backend pinned"),
        ({"FAKE_QUIRKS": "no-paging"}, {"paging", "managed"}, "paging", "--backend pinned"),
        ({"FAKE_QUIRKS": "no-mapping"}, MAPPING, "pinned", "--backend managed"),
        ({"UMTUNE_CUPTI": "missing.so"}, {"cupti"}, "cupti", "UMTUNE_CUPTI"),
        ({"FAKE_CUPTI_FAIL": "cuptiActivityEnable 35"}, {"cupti"}, "cupti", "run as root"),
        ({"FAKE_GPUS": 0}, {"gpu", *USES}, "gpu", "CUDA_VISIBLE_DEVICES"),
        ({"FAKE_SM": 52}, USES, "managed", "6.0 or later; use a newer GPU"),
    ],
)
def test_each_lack_has_its_cure(fake, env, failing, topic, cure):
    texts, failed = examine(fake, **env)
    assert failed == failing and cure in texts[topic]


def test_pascal_is_recorded_by_a_build_with_cuda_12(fake):
    texts, failed = examine(fake, FAKE_SM=60)
    if toolkit(fake)[0] == 12:
        assert not failed
    else:
        assert failed == {"record"} and "build umtune with CUDA 12" in texts["record"]


@pytest.mark.parametrize(
    ("version", "too_old_for"),
    [(12000, USES), (12020, {"record", "managed", "moving"}), (12040, {"moving"}), (12050, set())],
)
def test_each_use_has_its_oldest_driver(fake, version, too_old_for):
    texts, failed = examine(fake, FAKE_CUDA=version)
    assert {use for use in USES if "update the driver" in texts[use]} == too_old_for
    assert ("driver" in failed) == bool(too_old_for)
    if toolkit(fake)[0] > 12:
        assert {"toolkit", *USES} <= failed
    elif not too_old_for:
        assert not failed and ("ptxas" in texts["toolkit"]) == (toolkit(fake) > (12, 5))


def test_without_a_gpu_it_says_what_still_works():
    assert "work on recordings" in umtune("doctor").stdout


def test_a_library_that_does_not_load_is_found_out(fake, tmp_path):
    (tmp_path / "broken.so").write_text("no library")
    texts, failed = examine(fake, UMTUNE_PRELOAD=tmp_path / "broken.so")
    assert failed == {"record", *MAPPING} and "cannot be preloaded" in texts["pinned"]


def test_host_memory_is_really_mapped(fake):
    fake.umtune("doctor")
    assert [call for call in fake.calls() if re.match(r"cuMemCreate \d+ host", call)]
