"""umtune.h for Python: name a program's objects, groups and phases.

Without umtune every call does nothing. Only the standard library is imported.

    annotations.name("edges", "csr")
    edges = cupy.empty(count, cupy.int32)
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_TEXT = ctypes.c_char_p


class _Functions(ctypes.Structure):
    """struct umtune_annotations."""

    _fields_ = (
        ("name", ctypes.CFUNCTYPE(None, _TEXT, _TEXT)),
        ("name_range", ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, _TEXT, _TEXT)),
        ("phase_begin", ctypes.CFUNCTYPE(None, _TEXT)),
        ("phase_end", ctypes.CFUNCTYPE(None)),
    )


def _find() -> _Functions | None:
    try:
        return _Functions.in_dll(ctypes.CDLL(None), "umtune_annotations_v1")
    except ValueError:
        return None


_umtune = _find()


def name(name: str, group: str = "") -> None:
    """Names this thread's next GPU allocation. A library's pool must be off."""
    if _umtune:
        _umtune.name(name.encode(), group.encode())


def name_range(address: int, size: int, name: str, group: str = "") -> None:
    """Names `size` bytes of an existing allocation, such as an array inside a pool."""
    if _umtune:
        _umtune.name_range(address, size, name.encode(), group.encode())


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Work submitted inside belongs to the phase. Phases nest."""
    if _umtune:
        _umtune.phase_begin(name.encode())
    try:
        yield
    finally:
        if _umtune:
            _umtune.phase_end()
