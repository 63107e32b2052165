"""The peers of gp.py: PyTorch's likelihood with autograd, and cuSOLVER's Cholesky. Prints JSON."""

import argparse
import ctypes
import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")

NAMES = ("alpha", "rho", "sigma")
FILL_MODES = {"lower": 0, "upper": 1}
CUDA_R_64F = 1


def seconds_of(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    started = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - started


def covariance(x: Any, parameters: Any) -> Any:
    alpha, rho, sigma = parameters
    k = alpha**2 * torch.exp((x[:, None] - x).square() * (-0.5 / rho**2))
    k.diagonal().add_(sigma**2)
    return k


def differentiate(x: Any, y: Any, parameters: Any) -> tuple[float, list[float]]:
    parameters = parameters.clone().requires_grad_()
    factor = torch.linalg.cholesky(covariance(x, parameters))
    whitened = torch.linalg.solve_triangular(factor, y[:, None], upper=False)
    likelihood = -whitened.square().sum() / 2 - factor.diagonal().log().sum()
    likelihood.backward()
    return likelihood.item() - len(x) / 2 * math.log(2 * math.pi), parameters.grad.tolist()


def time_cusolver(library: ctypes.CDLL, k: Any, fill_mode: int, repeats: int) -> float:
    """The factorisation alone, in place, with its workspace ready."""

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, f"cusolverDn{name}")(*arguments):
            sys.exit(f"cusolverDn{name} failed with status {status}")

    def address(tensor: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(tensor.data_ptr())

    handle, device_bytes, host_bytes = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    call("Create", ctypes.byref(handle))
    matrix, size = torch.empty_like(k), ctypes.c_int64(len(k))
    problem = (handle, None, fill_mode, size, CUDA_R_64F, address(matrix), size, CUDA_R_64F)
    call("Xpotrf_bufferSize", *problem, ctypes.byref(device_bytes), ctypes.byref(host_bytes))
    on_device = torch.empty(device_bytes.value + 1, dtype=torch.uint8, device="cuda")
    on_host = ctypes.create_string_buffer(host_bytes.value + 1)
    failed_minor = torch.zeros(1, dtype=torch.int32, device="cuda")
    buffers = (address(on_device), device_bytes, on_host, host_bytes, address(failed_minor))
    times = []
    for _ in range(repeats):
        matrix.copy_(k)
        times.append(seconds_of(lambda: call("Xpotrf", *problem, *buffers)))
    call("Destroy", handle)
    if failed_minor.item():
        sys.exit("cuSOLVER found the matrix not positive definite")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="lines of x,y")
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--cusolver", help="the library's path")
    for name in NAMES:
        parser.add_argument(f"--{name}", type=float, required=True)
    options = parser.parse_args()

    def on_gpu(values: object) -> Any:
        return torch.tensor(values, dtype=torch.float64, device="cuda")

    rows = [[float(cell) for cell in line.split(",")] for line in options.data.read_text().split()]
    x, y = on_gpu(rows).T.contiguous()
    parameters = on_gpu([getattr(options, name) for name in NAMES])
    likelihood, gradient = differentiate(x, y, parameters)
    times = [seconds_of(lambda: differentiate(x, y, parameters)) for _ in range(options.repeat)]
    cusolver_seconds = {}
    if options.cusolver:
        library, k = ctypes.CDLL(options.cusolver), covariance(x, parameters)
        for name, fill_mode in FILL_MODES.items():
            cusolver_seconds[name] = time_cusolver(library, k, fill_mode, options.repeat)
    report = {
        "log_marginal_likelihood": likelihood,
        "gradient": dict(zip(NAMES, gradient, strict=True)),
        "seconds": min(times),
        "cusolver_seconds": cusolver_seconds,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
