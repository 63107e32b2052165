"""A pool on the fake driver, for the stand-ins of PyTorch and CuPy."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
SEGMENT = 20 << 20


def start():
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0


def allocate(size):
    start()
    address = ctypes.c_uint64()
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0
    return address.value


class Pool:
    def __init__(self):
        self.next = self.end = 0
        self.freed = {}

    def take(self, size):
        if self.freed.get(size):
            return self.freed[size].pop()
        if self.next + size > self.end:
            self.next = allocate(SEGMENT)
            self.end = self.next + SEGMENT
        self.next += size
        return self.next - size

    def give(self, address, size):
        self.freed.setdefault(size, []).append(address)
