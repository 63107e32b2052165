"""The disk cache of probed modules, on the fake driver."""

import os
from pathlib import Path

import pytest
from harness import GIB, MIB, by_name

PTX = """.version 8.0
.target sm_75
.address_size 64
.global .u32 table[1024];
.visible .entry odd(.param .u64 address, .param .u64 bytes, .param .u64 kind)
{
.reg .b64 %rd;
teleport.global.b32 [%rd];
}
"""


@pytest.fixture
def cache():
    return Path(os.environ["XDG_CACHE_HOME"]) / "umtune"


def record(fake, ptx=PTX, **env):
    (fake.folder / "odd.ptx").write_text(ptx)
    done = fake.record(["load odd library odd.ptx", "alloc a 1M", "read odd a"], env=env)
    objects = by_name(fake.show()["objects"])
    assert objects["a"]["read_bytes"] == MIB and "table" in objects
    assert "teleport" in done.stderr


def entries(cache):
    return {path.name: path.stat().st_ino for path in cache.iterdir()}


def test_a_second_run_makes_nothing_again_and_a_changed_module_does(fake, cache):
    record(fake)
    first = entries(cache)
    record(fake)
    assert first and entries(cache) == first
    record(fake, PTX.replace(".b32", ".b16"))
    assert len(entries(cache)) == len(first) + 1


def test_what_ptxas_made_serves_without_it(fake):
    for env in ({}, {"PATH": "/nowhere", "CUDA_HOME": "/nowhere"}):
        fake.record(["alloc a 1M", "read look a"], env={"FAKE_QUIRKS": "old-jit", **env})
        assert "load cubin" in fake.calls()


def test_a_missing_ptxas_leaves_the_kernel_untraced_and_names_the_cure(fake):
    env = {"FAKE_QUIRKS": "old-jit", "PATH": "/nowhere", "CUDA_HOME": "/nowhere"}
    fake.record(["alloc a 1M", "read look a"], env=env)
    assert "set CUDA_HOME" in by_name(fake.show()["kernels"])["look"]["untraced"]


def test_what_a_killed_ptxas_left_is_neither_loaded_nor_kept(fake, cache):
    ptxas = fake.folder / "bin" / "ptxas"
    ptxas.parent.mkdir()
    ptxas.write_text('#!/bin/sh\nfor out; do :; done; printf "\\177ELF" > "$out"; kill -9 $$\n')
    ptxas.chmod(0o755)
    env = {"FAKE_QUIRKS": "old-jit", "CUDA_HOME": fake.folder}
    fake.record(["alloc a 1M", "read look a"], env=env)
    assert "ptxas refused" in by_name(fake.show()["kernels"])["look"]["untraced"]
    assert not list(cache.glob("*.cubin.zst"))


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-9], lambda data: data[:-99] + b"x" * 9 + data[-90:]],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_entry_is_made_again(fake, cache, damage):
    record(fake)
    whole = {path: path.read_bytes() for path in cache.iterdir()}
    for path, data in whole.items():
        path.write_bytes(damage(data))
    record(fake)
    assert {path: path.read_bytes() for path in cache.iterdir()} == whole


def test_a_cache_that_cannot_be_written_does_no_harm(fake):
    record(fake, XDG_CACHE_HOME="/dev/null")


def test_old_entries_make_room_and_other_files_stay(fake, cache):
    cache.mkdir()
    for name in ("module-old.probed.zst", "machine.json"):
        with (cache / name).open("wb") as file:
            file.truncate(GIB)
        os.utime(cache / name, (1, 1))
    record(fake)
    assert "module-old.probed.zst" not in entries(cache) and "machine.json" in entries(cache)
    assert len(entries(cache)) > 1
