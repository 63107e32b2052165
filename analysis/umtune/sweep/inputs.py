"""What a sweep's figures depend on outside its call, so that a change makes new cells."""

import dataclasses
import os
import select
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from umtune.command import replacing
from umtune.sweep.spec import Spec, digest

SCRIPT_SUFFIXES = (".py", ".sh", ".jl", ".R")


def digests(path: str) -> list[str]:
    """Of a file, or of all in a folder. Other words, such as `pcie4`, have none."""
    files = sorted(Path(path).rglob("*")) if os.path.isdir(path) else [Path(path)]
    return [digest(str(file)) for file in files if os.path.isfile(file)]


def version(spec: Spec, name: str) -> list[str]:
    """A program's other arguments are left out, since they may be files that it writes."""
    operands = spec.operands_for(name)
    paths = [spec.options.get("machine"), spec.options.get("stdin")]
    paths += [path.replace("{}", name or "{}") for path in spec.options.get("times", [])]
    if not spec.live:
        return [*map(digest, operands), *(one for path in paths if path for one in digests(path))]
    paths += [name, shutil.which(operands[0])]
    paths += [word for word in operands[1:] if is_code(word)]
    return [one for path in paths if path for one in digests(path)]


def is_code(word: str) -> bool:
    return os.path.isfile(word) and (word.endswith(SCRIPT_SUFFIXES) or os.access(word, os.X_OK))


def has_input() -> bool:
    """A pipe that is silent may never end, so it is not waited for."""
    if sys.stdin is None:
        return False
    mode = os.fstat(0).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
        return False
    if select.select([0], [], [], 0)[0]:
        return bool(os.fstat(0).st_size if stat.S_ISREG(mode) else peek())
    print("umtune: the runs get no input; to wait for it, give --stdin /dev/stdin", file=sys.stderr)
    return False


def peek() -> bytes:
    first: bytes = sys.stdin.buffer.peek(1)  # type: ignore[union-attr]
    return first


def with_saved_input(spec: Spec) -> Spec:
    """Input that can be read only once is saved in the sweep's folder, for every run."""
    path = spec.options.get("stdin", "")
    is_ours = not path or path == "/dev/stdin"
    if not spec.live or (not is_ours and not Path(path).is_fifo()) or not (path or has_input()):
        return spec
    saved = spec.output / "stdin"
    with suppress(OSError):  # writing the file says why
        spec.output.mkdir(parents=True, exist_ok=True)
    with replacing(saved) as draft, draft.open("wb") as copy:
        if is_ours:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return dataclasses.replace(spec, options=spec.options | {"stdin": str(saved)})
