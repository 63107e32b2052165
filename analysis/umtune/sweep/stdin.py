"""A sweep's standard input. It is saved whole, since later calls and other parts need it too."""

import dataclasses
import fcntl
import os
import select
import stat
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from umtune import units
from umtune.command import Failure, replacing
from umtune.sweep.spec import Spec

MOST_UNNAMED_BYTES = 1 << 30  # a pipe that nobody named may have no end


def is_pipe() -> bool:
    return sys.stdin is not None and stat.S_ISFIFO(os.fstat(0).st_mode)


def is_waiting() -> bool:
    """A pipe that is silent may never speak, so it is not waited for."""
    if sys.stdin is None or not (is_pipe() or stat.S_ISREG(os.fstat(0).st_mode)):
        return False
    is_ready = select.select([0], [], [], 0)[0]
    return bool(is_ready and sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def check_none_came(spec: Spec) -> None:
    """After a run: its figures would be those of a program without its input."""
    if "stdin" not in spec.options and is_waiting():
        raise Failure(
            "standard input came only after the runs had begun; "
            "to wait for it give --stdin /dev/stdin, or to ignore it, < /dev/null"
        )


def put_back(saved: Path) -> None:
    """Input that nobody named may be the next command's, as in a shell's `while read` loop."""
    size = saved.stat().st_size
    if not is_pipe():
        os.lseek(0, -size, os.SEEK_CUR)
    elif size <= fcntl.fcntl(0, fcntl.F_GETPIPE_SZ):  # it is empty, so this cannot block
        with suppress(OSError):  # as when the pipe is another user's
            Path("/proc/self/fd/0").write_bytes(saved.read_bytes())


def with_saved_input(spec: Spec) -> Spec:
    """Input that can be read only once is saved in the sweep's folder, for every run."""
    path = spec.options.get("stdin", "")
    is_ours = path in ("", "-", "/dev/stdin")
    if not spec.live or not (is_ours or Path(path).is_fifo()) or not (path or is_waiting()):
        return spec
    saved = spec.output / "stdin"
    with suppress(OSError):  # writing the file says why
        spec.output.mkdir(parents=True, exist_ok=True)
    with (
        replacing(saved) as draft,
        draft.open("wb") as copy,
        nullcontext(sys.stdin.buffer) if is_ours else open(path, "rb") as source,
    ):
        is_limited = not path and is_pipe()
        while chunk := source.read(1 << 20):
            copy.write(chunk)
            if is_limited and copy.tell() > MOST_UNNAMED_BYTES:
                raise Failure(
                    f"standard input is over {units.size(MOST_UNNAMED_BYTES)}; "
                    "to save it all give --stdin /dev/stdin, or to ignore it, < /dev/null"
                )
    if not path:
        put_back(saved)
    return dataclasses.replace(spec, options=spec.options | {"stdin": str(saved)})
