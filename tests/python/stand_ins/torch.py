"""As much of PyTorch as umtune looks at. A tensor is a number of MiB."""

import contextlib
import ctypes
import sys
import threading
from operator import methodcaller
from types import SimpleNamespace

from pool import Pool

_pool = Pool()
_report = ctypes.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
_report.argtypes = [ctypes.c_uint64, ctypes.c_int64, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
_CUDA, _SET_THREAD_NAME = 1, 15


class Tensor:
    is_cuda = is_leaf = True
    grad = None

    def __init__(self, mib):
        self.mib, self.size = mib, mib << 20
        self.address = _pool.take(self.size)
        _report(self.address, self.size, 0, 0, _CUDA)

    def __del__(self, report=_report, pool=_pool, cuda=_CUDA):
        report(self.address, -self.size, 0, 0, cuda)
        pool.give(self.address, self.size)

    def untyped_storage(self):
        return SimpleNamespace(data_ptr=lambda: self.address, nbytes=lambda: self.size)


class Module:
    def __init__(self, **children):
        self._modules, self._parameters = children, {}

    def _wrapped_call_impl(self, tensor):
        return self.forward(tensor)

    __call__ = _wrapped_call_impl

    def forward(self, tensor):
        for child in self._modules.values():
            tensor = child(tensor)
        return tensor

    def parameters(self):
        yield from self._parameters.values()
        for child in self._modules.values():
            yield from child.parameters()


class Linear(Module):
    def __init__(self, mib):
        super().__init__()
        self._parameters["weight"] = Tensor(mib)

    def forward(self, tensor):
        return Tensor(tensor.mib)


class Optimizer:
    def __init__(self, parameters):
        self.param_groups, self.state = [{"params": list(parameters)}], {}

    def step(self):
        for weight in self.param_groups[0]["params"]:
            if weight not in self.state:
                self.state[weight] = {"exp_avg": Tensor(weight.mib), "step": 1}
            weight.grad = None


def backward(model):
    """As in PyTorch, the caller runs no Python while another thread makes the gradients."""
    begun, ended = threading.Lock(), threading.Lock()

    def work():
        ctypes.CDLL(None).prctl(_SET_THREAD_NAME, b"pt_autograd_0")
        begun.acquire()
        try:
            for weight in model.parameters():
                weight.grad = Tensor(weight.mib)
        finally:
            ended.release()

    begun.acquire()
    ended.acquire()
    thread = threading.Thread(target=work)
    thread.start()
    list(map(methodcaller("__call__"), [begun.release, ended.acquire]))
    thread.join()


nn = sys.modules["torch.nn"] = SimpleNamespace(Module=Module, Parameter=Tensor)
optim = sys.modules["torch.optim"] = SimpleNamespace(Optimizer=Optimizer)
_C = SimpleNamespace(DisableTorchFunction=contextlib.nullcontext)
