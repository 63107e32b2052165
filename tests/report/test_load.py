import sys

import pytest
from harness import BIN, BUILD, MIB, run
from recording.script import every_event, imported
from umtune import command, load


@pytest.fixture(autouse=True)
def built_command(monkeypatch):
    monkeypatch.setattr(command, "_executable", str(BIN / "umtune"))


def test_tables_are_columns_of_numbers_and_names(tmp_path):
    loaded = load(every_event().save(tmp_path / "a.umt"))
    assert loaded.objects["bytes"] == loaded.at_peak["bytes"] == [4 * MIB, 2 * MIB]
    assert loaded.launches["kernel"] == ["sweep"] * 3 + ["gemm"]
    assert loaded.launches["duration_ns"] == [1000] * 4
    assert sum(loaded.pages["accesses"]) == sum(loaded.objects["accesses"]) == 501
    assert sum(loaded.faults["faults"]) == 2 and loaded.accesses["op"] == ["write"]
    assert load(tmp_path / "a.umt", phase="solve").kernels["launches"] == [3, 0]


def test_names_come_as_the_program_gave_them(tmp_path):
    loaded = load(imported(tmp_path, "alloc,=1+2,0,4096,007\nlaunch,-k\nread,=1+2,0,8"))
    names = [loaded.pages[key] for key in ("object", "group", "kernel")]
    assert names == [["=1+2"], ["007"], ["-k"]]
    with pytest.raises(command.Failure, match="--faults"):
        _ = loaded.faults


def test_it_finds_its_command_and_needs_only_the_standard_library(tmp_path):
    path = imported(tmp_path, "alloc,a,0,4096")
    code = "import sys, umtune; print(umtune.load(sys.argv[1]).objects['bytes'])"
    env = {"PYTHONPATH": BUILD / "share/umtune/python", "PATH": ""}
    assert run(sys.executable, "-S", "-c", code, path, env=env).stdout == "[4096]\n"
