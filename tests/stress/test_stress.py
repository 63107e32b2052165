"""Random programs give exact results in a third of their memory. UMTUNE_SEEDS=N runs more."""

import os

import pytest
from harness import BIN, MIB, TEST_BIN, run

STRESS = TEST_BIN / "stress"
SEEDS = int(os.environ.get("UMTUNE_SEEDS", "6"))
SEEDS_A_PROCESS = 3
BUDGET, GPU_BUDGET = 16 * MIB, 128 * MIB
GPU_SEEDS, GPU_SEEDS_A_PROCESS = {None: 8, "pinned": 12, "moving": 100}, 4
BACKENDS = [None, "pinned", "moving"]

pytestmark = pytest.mark.skipif(not STRESS.exists(), reason="needs a build with a CUDA toolkit")


def command(backend, budget, seeds):
    program = [STRESS, f"--scale={budget}", f"--seed={seeds.start}", f"--seeds={len(seeds)}"]
    if not backend:
        return program
    umtune = [BIN / "umtune", "run", f"--backend={backend}", f"--budget={budget}"]
    return [*umtune, "--", *program]


def all_right(seeds):
    return [f"seed {seed} is right" for seed in seeds]


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_PROCESS))
@pytest.mark.parametrize("backend", BACKENDS)
def test_results_are_exact_and_the_budget_is_kept(fake, backend, first):
    seeds = range(first, min(first + SEEDS_A_PROCESS, SEEDS))
    done = fake.run(*command(backend, BUDGET, seeds), env={"FAKE_SEED": first}, timeout=300)
    assert done.stdout.splitlines() == all_right(seeds)
    calls = fake.calls()
    assert not [
        call for call in calls if call.startswith(("illegal", "rejected", "capture broken"))
    ]
    peak = max(int(call.split("gpu0=")[1]) for call in calls if call.startswith("peak"))
    assert peak <= BUDGET if backend else peak > 2 * BUDGET
    assert backend != "moving" or "umtune: moved " in done.stderr


@pytest.mark.parametrize("quirk", ["early-waits", "lost-copies"])
def test_a_wait_or_a_copy_taken_out_of_the_mover_is_noticed(fake, quirk):
    seeds, env = range(SEEDS_A_PROCESS), {"FAKE_QUIRKS": quirk}
    done = fake.run(*command("moving", BUDGET, seeds), env=env, status=1, timeout=300)
    assert "wrong data" in done.stderr or "CUDA_ERROR_ILLEGAL_ADDRESS" in done.stderr
    # The quirk leaves the program's own calls alone.
    fake.run(*command(None, BUDGET, seeds[:1]), env=env, timeout=300)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "backend, first",
    [
        (name, first)
        for name in BACKENDS
        for first in range(0, GPU_SEEDS[name], GPU_SEEDS_A_PROCESS)
    ],
)
def test_results_are_exact_on_a_gpu(backend, first):
    seeds = range(first, first + GPU_SEEDS_A_PROCESS)
    done = run(*command(backend, GPU_BUDGET, seeds), timeout=120)
    assert done.stdout.splitlines() == all_right(seeds)
