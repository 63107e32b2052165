"""As much of CuPy as umtune looks at. An array is a number of MiB."""

import sys
from types import SimpleNamespace

from pool import Pool

_pool, _hooks = Pool(), []


class MemoryHook:
    def __enter__(self):
        _hooks.append(self)


class Array:
    def __init__(self, mib):
        self.block = {"mem_ptr": _pool.take(mib << 20), "mem_size": mib << 20, "device_id": 0}
        for hook in _hooks:
            hook.malloc_postprocess(**self.block)

    def free(self):
        for hook in _hooks:
            hook.free_preprocess(**self.block)


sys.modules["cupy.cuda"] = SimpleNamespace(MemoryHook=MemoryHook)
