"""PyTorch, JAX and CuPy as people run them. Each program is recorded before it is run."""

import json
import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import MIB, ROOT, by_name, umtune, umtune_json

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).parent / "programs"


def needs(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"needs {package}")


def in_half_the_memory(folder, program, *words, env=None):
    """Checks the results there against those in memory. Returns those, and what `show` says."""
    command, recording = ["--", sys.executable, PROGRAMS / program, *words], folder / "run.umt"
    done = umtune("record", "-o", recording, *command, env=env)
    assert "named after their lines" not in done.stderr
    shown = umtune_json("show", "--at-peak", recording)
    assert shown["managed_requests"] == 0
    budget = shown["peak_bytes"] // (4 * MIB) * 2 * MIB
    figures = folder / "run.json"
    limited = umtune("run", f"--budget={budget}", f"--json-file={figures}", *command, env=env)
    printed = json.loads(done.stdout)
    assert json.loads(limited.stdout)["losses"] == pytest.approx(printed["losses"], rel=1e-4)
    measured = json.loads(figures.read_text())
    assert measured["device_peak_bytes"] <= budget and measured["host_peak_bytes"]
    return printed, shown


@needs("torch")
@pytest.mark.parametrize("way", ["compile", "graph", "workers", "expandable"])
def test_pytorch_trains_in_half_its_memory(tmp_path, way):
    env = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"} if way == "expandable" else {}
    printed, shown = in_half_the_memory(tmp_path, "torch_ways.py", way, env=env)
    tensors = [row for row in shown["allocations_at_peak"] if row["kind"] == "part"]
    for name, group in {"": "weights", ".momentum_buffer": "optimizer-state"}.items():
        row = by_name(tensors)[f"7.0.weight{name}"]
        assert (row["bytes"], row["group"]) == (16 * MIB, group)
    assert {"15.0.weight", "15.0.weight.momentum_buffer"} <= set(by_name(tensors[:10]))
    # The snapshot has the sizes that were asked for, and umtune those of the blocks.
    ours, theirs = [row["bytes"] for row in tensors], printed["sizes_at_peak"]
    assert ours[:10] == pytest.approx(theirs[:10], abs=MIB)
    assert sum(ours) == pytest.approx(sum(theirs), rel=0.05)


@needs("jax")
def test_jax_trains_in_half_its_memory(tmp_path):
    same_kernels = {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}
    _, shown = in_half_the_memory(tmp_path, "jax_train.py", env=same_kernels)
    assert shown["at_peak"][0]["name"].startswith("jax_train.py:")


@needs("cupy")
def test_cupy_solves_in_half_its_memory(tmp_path):
    rows = in_half_the_memory(tmp_path, "cupy_solve.py")[1]["at_peak"]
    assert rows[0]["name"] == "array@cupy_solve.py:8" and rows[0]["bytes"] >= 768 * MIB


@needs("torch")
def test_the_tutorial_works(tmp_path):
    shutil.copy(ROOT / "docs" / "examples" / "train.py", tmp_path)
    commands = re.findall(r"^umtune (.*)", (ROOT / "docs" / "python.md").read_text(), re.MULTILINE)
    printed = {}
    for words in map(shlex.split, commands):
        words = [sys.executable if word == "python" else word for word in words]
        printed[words[0]] = printed.get(words[0], "") + umtune(*words, cwd=tmp_path).stdout
    assert "step 2" in printed["record"] and printed["run"] == printed["record"]
    assert re.search(r"pytorch +ok", printed["doctor"])
    assert re.search(r"layers\.\d\.up ", printed["show"])
    for text in ["weights", "optimizer-state", "activations"]:
        assert text in printed["show"]
