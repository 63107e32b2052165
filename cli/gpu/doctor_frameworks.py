"""Prints `+` or `-`, a topic and a text for each GPU framework of this Python, importing none."""

import sys

sys.path[:] = filter(None, sys.path)  # a file in the working folder could pass for a module

import sysconfig  # noqa: E402
from importlib.util import find_spec  # noqa: E402
from pathlib import Path  # noqa: E402

TORCH_HOOK = b"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE\0"  # see hook_frameworks.c


def folder_of(package: str) -> "Path | None":
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def say(topic: str, ok: bool, good: str, bad: str = "") -> None:
    print("+" if ok else "-", topic, good if ok else bad)


torch, cupy, jax = map(folder_of, ["torch", "cupy", "jax"])
if torch or cupy or jax:
    version = sys.version.split()[0]
    say(
        "python",
        (3, 10) <= sys.version_info[:2] <= (3, 14)  # see python_frames.c
        and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        f"{version}: allocations are named after their lines",
        f"{version}: allocations are named after C functions; use 3.10 to 3.14, with the GIL",
    )
if torch:
    allocator = torch / "lib" / "libc10_cuda.so"
    say(
        "pytorch",
        allocator.exists() and TORCH_HOOK in allocator.read_bytes(),
        "tensors are seen inside its pool",
        "its allocator lacks the hook, so whole segments are seen and moved; 2.11 has it"
        if allocator.exists()
        else f"the one in {torch} is built without CUDA",
    )
if cupy:
    say(
        "cupy",
        any(cupy.glob("cuda/memory_hook*")),
        "arrays are recorded inside its pool",
        "it lacks MemoryHook, so whole segments are recorded; upgrade it",
    )
if jax:
    say("jax", True, "each array is an allocation, unless XLA_PYTHON_CLIENT_ALLOCATOR is set")
