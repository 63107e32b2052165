import re
import shutil
from pathlib import Path

import pytest
from harness import MIB, ROOT, run, umtune, umtune_json
from recording.script import PAGE, Script

LOUVAIN = ["--oversubscribe=50", ROOT / "examples/louvain.umt"]
FUNCTION = r"cudaError_t (?:place|prepare)_(\w+)\(.*\n\{\n((?:    .*\n)+)"

# Stands in for the CUDA runtime: prints each call, and fails for an array at address 0.
RUNTIME = r"""
#include <stdio.h>
typedef int cudaError_t, *cudaStream_t;
enum { cudaSuccess, cudaCpuDeviceId = -1 };
enum cudaMemoryAdvise { cudaMemAdviseSetPreferredLocation = 3, cudaMemAdviseSetAccessedBy = 5 };
static char *base;
static int cudaMemAdvise(char *at, size_t bytes, int advice, int device)
{ printf("%d %d %zu %zu\n", advice, device, (at - base) >> 20, bytes >> 20); return !base; }
#define cudaMemPrefetchAsync(at, bytes, device, stream) cudaMemAdvise(at, bytes, 0, device)
#define cudaGetLastError() 1
#define cudaGetErrorString(error) "refused"
"""


@pytest.fixture
def odd(tmp_path):
    script = Script()
    script.alloc("a*/b", 0, 64 * MIB, site="*/x.cu:4\\")
    script.alloc("1-x", 64 * MIB, 32 * MIB)
    for _ in range(4):
        script.launch("_Z4stepv", dict.fromkeys(range(96 * MIB // PAGE), (1000, 0, 0)))
    return script.save(tmp_path / "a.umt")


def given(path, *rules):
    plan = path.with_suffix(".plan")
    plan.write_text("\n".join(["umtune-plan 1", *rules]))
    return umtune("predict", "--emit-code", "--budget=48M", "--plan", plan, path).stdout


def test_a_few_hints_keep_most_of_the_gain(tmp_path):
    tuning = umtune_json("tune", "--emit-code", *LOUVAIN)
    code = tuning["code"]
    assert len(code.splitlines()) <= 80
    assert re.search(r"/\* input_targets, 104 MiB from gpu\.cu:156: saves [\d.]+ ms", code)

    # The calls, read back as a plan.
    policies = {"cudaCpuDeviceId": "host", "gpu": "device"}
    rules = [
        f"{policies[where]} {name} range {100 * float(begin):f}%..{100 * float(end):f}%"
        for name, body in re.findall(FUNCTION, code)
        for begin, end, where in re.findall(r"bytes, (\S+), (\S+), \w+Location, (\w+)", body)
    ]

    def gain(rules):
        (tmp_path / "p").write_text("\n".join(["umtune-plan 1", *rules]))
        seconds = umtune_json("predict", "--plan", tmp_path / "p", *LOUVAIN)["elapsed_seconds"]
        return tuning["baseline"]["elapsed_seconds"] - seconds

    whole = tuning["baseline"]["elapsed_seconds"] - tuning["best"]["elapsed_seconds"]
    assert gain(rules) >= 0.9 * whole
    assert all(gain([one for one in rules if one != left]) < 0.9 * whole for left in rules)


def test_ranges_follow_the_size_and_an_error_is_passed_on(odd, tmp_path):
    (tmp_path / "cuda_runtime.h").write_text(RUNTIME)
    (tmp_path / "use.c").write_text(
        given(odd, "device 1-x range 0..8MiB", "host 1-x")
        + "int main(void) { base = (char *)4096; size_t bytes = 320 << 20;"
        "place_1_x(base, bytes, 2); prepare_1_x(base, bytes, 2, 0);"
        "base = 0; return place_1_x(base, bytes, 2); }"
    )
    run("cc", "-I.", "use.c", cwd=tmp_path)
    done = run(tmp_path / "a.out", status=1)
    calls = done.stdout.splitlines()
    assert sorted(calls[:3]) == ["3 -1 80 240", "3 2 0 80", "5 2 80 240"]
    assert calls[3] == "0 2 0 80" and len(calls) == 5 and "refused" in done.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA toolkit on the PATH")
@pytest.mark.parametrize(("compiler", "language"), [("cc", "c"), ("c++", "c++")])
def test_the_code_compiles(odd, compiler, language):
    headers = Path(shutil.which("nvcc")).resolve().parent.parent / "include"
    for code in (
        umtune("tune", "--emit-code", *LOUVAIN).stdout,
        given(odd, "device a*b range 0%..30%", "prefetch a*b", "prefer-host 1-x"),
        given(odd, "read-mostly a*b", "accessed-by 1-x"),
    ):
        assert len(re.findall(FUNCTION, code)) >= 2
        flags = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-isystem", headers]
        run(compiler, *flags, "-x", language, "-", input=code)
