"""PageRank on a random graph with CuPy, checked against NumPy."""

import time

import cupy
import numpy as np
from umtune import annotations

VERTICES, DEGREE, STEPS, DAMPING = 1 << 20, 8, 5, 0.85

pull = cupy.ElementwiseKernel(
    "raw int32 sources, raw float32 rank, float32 rest",
    "float32 pulled",
    f"""float sum = 0;
    for (int k = 0; k < {DEGREE}; k++)
        sum += rank[sources[k * {VERTICES} + i]];
    pulled = rest + {DAMPING / DEGREE}f * sum;""",
    "pull",
)


def upload(name: str, values: np.ndarray) -> cupy.ndarray:
    annotations.name(name)
    array = cupy.empty(values.shape, values.dtype)
    array.set(values)
    return array


def main() -> None:
    cupy.cuda.set_allocator(None)  # no pool
    cupy.cuda.set_pinned_memory_allocator(None)
    chance = np.random.default_rng(1)
    graph = chance.integers(VERTICES, size=(DEGREE, VERTICES), dtype=np.int32)
    expected = chance.random(VERTICES, np.float32)
    sources, rank, pulled = (
        upload("sources", graph),
        upload("rank", expected),
        upload("next", expected),
    )
    rest = np.float32(1 - DAMPING)
    pull(sources, rank, rest, pulled)  # compiles it
    cupy.cuda.runtime.deviceSynchronize()

    start = time.perf_counter()
    for _ in range(STEPS):
        pull(sources, rank, rest, pulled)
        rank, pulled = pulled, rank
    cupy.cuda.runtime.deviceSynchronize()
    print(f"seconds {time.perf_counter() - start:.6f}")

    for _ in range(STEPS):
        expected = rest + DAMPING * expected[graph].mean(axis=0)
    np.testing.assert_allclose(rank.get(), expected, rtol=1e-4)
    np.testing.assert_allclose(float(rank.sum()), expected.sum(), rtol=1e-4)
    print("passed")


if __name__ == "__main__":
    main()
