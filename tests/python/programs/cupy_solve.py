"""Power iteration over four matrices of 256 MiB, with CuPy's pool on."""

import json

import cupy

cupy.random.seed(0)
matrices = [cupy.random.rand(8192, 8192, dtype=cupy.float32) for _ in range(4)]
vector = cupy.ones(8192, cupy.float32)
losses = []
for matrix in 2 * matrices:
    vector = matrix @ vector
    losses.append(float(vector[0]))
    vector /= losses[-1]
print(json.dumps({"losses": losses}))
