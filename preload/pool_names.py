"""Runs inside a recorded Python program; see pool_names.h and python_calls.h.

It imports no framework, hooks none of PyTorch's calls, and keeps nothing of the program alive.
"""

import atexit
import gc
import os
import signal
import sys
import traceback
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, c_char_p, c_uint64
from itertools import chain, compress, starmap, tee
from typing import Any

has_warned = False


def guarded(work: Callable[[], None]) -> None:
    """The program's signal handlers may run in here, and only their errors are the program's."""
    global has_warned
    try:
        work()
    except Exception as error:
        handlers = map(signal.getsignal, signal.valid_signals())
        codes = [getattr(getattr(h, "func", h), "__code__", None) for h in handlers]
        if any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__)):
            raise
        if not has_warned:
            has_warned = True
            note = f"umtune: some tensors are named after their lines, because of {error!r}\n"
            os.write(2, note.encode(errors="replace"))


def descendants(kind: type) -> set[int]:
    return {id(kind)}.union(*map(descendants, type.__subclasses__(kind)))


def instances(*kinds: type) -> list[Any]:
    """One call in C: no other thread may run while the half-built objects of all are listed."""
    wanted = set().union(*map(descendants, kinds))
    objects, same = tee(chain.from_iterable(starmap(gc.get_objects, [()])))
    return list(compress(objects, map(wanted.__contains__, map(id, map(type, same)))))


def parts_of(module: Any, table: str) -> list[tuple[str, Any]]:
    """Past any method that a subclass overrides; a module may also be half built."""
    return [item for item in vars(module).get(table, {}).items() if item[1] is not None]


def walk(module: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(module) not in seen:
        seen.add(id(module))
        yield path, module
        for name, child in parts_of(module, "_modules"):
            is_compiled = name == "_orig_mod"
            yield from walk(child, path if is_compiled else f"{path}{name}.", seen)


def paths_of(modules: list[Any]) -> Iterator[tuple[str, Any]]:
    """As in named_modules(), but all models except the largest begin with their class."""
    children = {id(child) for module in modules for _, child in parts_of(module, "_modules")}
    roots = [module for module in modules if id(module) not in children]
    roots.sort(
        key=lambda root: -sum(len(parts_of(m, "_parameters")) for _, m in walk(root, "", set()))
    )
    seen: set[int] = set()
    counts: Counter[str] = Counter()
    for rank, root in enumerate(roots):
        kind = type(root).__name__
        counts[kind] += 1
        prefix = f"{kind}{counts[kind] if counts[kind] > 1 else ''}." if rank else ""
        yield from walk(root, prefix, seen)


class Names:
    def __init__(self, allocated: int, freed: int, name_tensor: int, name_module: int) -> None:
        self.allocated = CFUNCTYPE(None, c_uint64, c_uint64)(allocated)
        self.freed = CFUNCTYPE(None, c_uint64, c_uint64)(freed)
        self.name_tensor = CFUNCTYPE(None, c_uint64, c_uint64, c_char_p, c_char_p)(name_tensor)
        self.name_module = CFUNCTYPE(None, c_uint64, c_char_p)(name_module)
        self.modules: list[tuple[str, weakref.ref[Any]]] = []
        self.optimizers: list[weakref.ref[Any]] = []
        self.backward_passes = 0
        self.follows_cupy = False
        atexit.register(guarded, self.find_modules)

    def follow_cupy(self) -> None:
        base: Any = getattr(sys.modules.get("cupy.cuda"), "MemoryHook", None)
        if self.follows_cupy or not base:
            return
        self.follows_cupy = True
        methods = {
            "name": "umtune",
            "malloc_postprocess": lambda _, **b: self.allocated(b["mem_ptr"], b["mem_size"]),
            "free_preprocess": lambda _, **b: self.freed(b["mem_ptr"], b["mem_size"]),
        }
        type("Hook", (base,), methods)().__enter__()

    def find_modules(self) -> None:
        module: Any = getattr(sys.modules.get("torch.nn"), "Module", None)
        optimizer: Any = getattr(sys.modules.get("torch.optim"), "Optimizer", None)
        if not module or not optimizer:
            return
        found = instances(module, optimizer)
        self.optimizers = [weakref.ref(o) for o in found if issubclass(type(o), optimizer)]
        paths = paths_of([m for m in found if issubclass(type(m), module)])
        self.modules = [(path, self.watch(m, path)) for path, m in paths]
        self.name_tensors()

    def watch(self, module: Any, path: str) -> weakref.ref[Any]:
        key = id(module)
        self.name_module(key, (path[:-1] or type(module).__name__).encode(errors="replace"))
        return weakref.ref(module, lambda _: self.name_module(key, None))

    def after_backward(self) -> None:
        self.backward_passes += 1
        if self.backward_passes.bit_count() == 1 and not any(o() for o in self.optimizers):
            self.find_modules()
        else:
            self.name_tensors()

    def tensors(self) -> Iterator[tuple[Any, str, bytes]]:
        weights: dict[int, tuple[Any, str]] = {}
        for path, reference in self.modules:
            if (module := reference()) is not None:
                for name, weight in parts_of(module, "_parameters") + parts_of(module, "_buffers"):
                    weights.setdefault(id(weight), (weight, path + name))
        optimizers = [o for reference in self.optimizers if (o := reference()) is not None]
        for group in chain.from_iterable(getattr(o, "param_groups", ()) for o in optimizers):
            for weight in group["params"]:
                weights.setdefault(id(weight), (weight, f"parameters.{len(weights)}"))
        for weight, name in weights.values():
            yield weight, name, b"weights"
            if getattr(weight, "is_leaf", False):
                yield weight.grad, f"{name}.grad", b"gradients"
        for optimizer in optimizers:
            for weight, state in list(getattr(optimizer, "state", {}).items()):
                if id(weight) in weights and isinstance(state, dict):
                    for key, value in list(state.items()):
                        yield value, f"{weights[id(weight)][1]}.{key}", b"optimizer-state"

    def name_tensors(self) -> None:
        if not self.modules and not self.optimizers:
            return
        torch = sys.modules["torch"]
        plain, named = (torch.Tensor, torch.nn.Parameter), set()
        with torch._C.DisableTorchFunction():
            for tensor, name, group in self.tensors():
                if type(tensor) not in plain or not tensor.is_cuda:
                    continue
                try:
                    storage = tensor.untyped_storage()
                    address = storage.data_ptr()
                except RuntimeError:  # it is sparse, or stands for another
                    continue
                if address not in named:
                    named.add(address)
                    text = name.encode(errors="replace")
                    self.name_tensor(address, storage.nbytes(), text, group)
