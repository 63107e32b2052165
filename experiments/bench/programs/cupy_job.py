"""Ten iterations of CuPy's conjugate gradients, on a seven-point stencil as a sparse matrix."""

import cupy
from cupyx.scipy import sparse
from cupyx.scipy.sparse.linalg import cg
from job_runs import Job, Report, Step, main, time_steps

SIDE = 256


def solve(offload: bool) -> Step:
    size = SIDE**3
    offsets = cupy.array([-(SIDE**2), -SIDE, -1, 0, 1, SIDE, SIDE**2], cupy.int32)
    columns = (cupy.arange(size, dtype=cupy.int32)[:, None] + offsets).ravel() % size
    values = cupy.tile(cupy.where(offsets == 0, 6.1, -1.0), size)
    starts = cupy.arange(size + 1, dtype=cupy.int32) * len(offsets)
    matrix = sparse.csr_matrix((values, columns, starts), shape=(size, size))
    right = cupy.sin(cupy.arange(size, dtype=cupy.float64))
    return lambda: cg(matrix, right, maxiter=10)[0][:8]


def measure(job: Job, offload: bool, steps: int) -> Report:
    step, pool = job(offload), cupy.get_default_memory_pool()
    pool.free_all_blocks()
    live = pool.used_bytes()
    return time_steps(step, steps) | {"peak_bytes": pool.total_bytes(), "live_bytes": live}


if __name__ == "__main__":
    main(measure, solve)
