"""Makes the first GPU a small one for other processes, without any part of umtune."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

BLOCK_BYTES = 2 << 20


@contextmanager
def leaving(free_bytes: int) -> Iterator[None]:
    """Holds plain device memory, so that a new process finds `free_bytes` beside its context."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"cannot take ballast: {name} gave CUDA error {status}")

    holder, stand_in = ctypes.c_void_p(), ctypes.c_void_p()
    free, total, address = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_uint64()
    call("cuInit", 0)
    call("cuCtxCreate_v2", ctypes.byref(stand_in), 0, 0)  # keeps room for the other's context
    call("cuCtxCreate_v2", ctypes.byref(holder), 0, 0)
    try:
        call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        excess = (free.value - free_bytes) // BLOCK_BYTES * BLOCK_BYTES
        if excess > 0:
            call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(excess))
        call("cuCtxDestroy_v2", stand_in)
        yield
    finally:
        call("cuCtxDestroy_v2", holder)
