"""How the time of `tune` and `predict` grows when one thing in their input grows tenfold.

It needs no GPU. A time is the least CPU time of a few runs, at 50% oversubscription. On a busy
machine, --instructions gives steadier figures; it needs valgrind.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Row, positive, publish

UMTUNE = BIN / "umtune"
MIB = 1 << 20
BACKENDS = ("pinned", "moving", "managed")
Input = tuple[Path, list[str]]  # a recording, and the lines of a plan for `predict`


def imported(
    path: Path,
    objects: int,
    launches: int,
    size: int = 2 * MIB,
    kernels: int = 10,
    groups: int = 4,
    brief: bool = False,
) -> Path:
    """Each launch reads one object twice, and writes a part of another, or of a `brief` one."""
    draw, rows = random.Random(1), ["op,object,offset,bytes,group"]
    rows += (f"alloc,o{i},0,{size},g{i % groups}" for i in range(objects))
    for i in range(launches):
        written = f"t{i}" if brief else f"o{int(objects * draw.random() ** 3)}"
        rows += [f"alloc,{written},0,{size},"] * brief
        rows += [f"launch,k{i % kernels},,,", *[f"read,o{i % objects},0,{size},"] * 2]
        rows += [f"write,{written},0,{size // 4},", *[f"free,{written},,,"] * brief]
    log = "\n".join(rows).encode()
    subprocess.run([UMTUNE, "import", "-", "-o", path], input=log, capture_output=True, check=True)
    return path


def one_object(path: Path, allocations: int, size: int) -> Path:
    """All its allocations live at once, which a log cannot say, and a launch reads each."""
    events: list[Row] = [(1, 1, '"./app', '"pinned', 0, 1, 1), (2, 1, 0, '"o'), (6, 1, 0, '"k')]
    addresses = [(1 << 40) + i * 2 * MIB for i in range(allocations)]
    events += ((3, 1, i, 0, 0, 0, address, size) for i, address in enumerate(addresses))
    for i, address in enumerate(addresses):
        events += [("page", address >> 16, 1, 1 << 20), ("pointed", i), (7, 1, 0, 0, 1)]
    text = "\n".join("\t".join(map(str, event)) for event in [*events, (19, 1)])
    with path.open("wb") as file:
        writer = BIN.parent / "tests/bin/write_recording"
        subprocess.run([writer], input=text.encode(), stdout=file, check=True)
    return path


def rules(count: int, pattern: str) -> list[str]:
    return [f"{('device', 'host')[i % 2]} {pattern.format(i, i + 1)}" for i in range(count)]


def ranges(path: Path, count: int) -> Input:
    lines = [
        f"{('device', 'host')[i % 2]} o0 range {2 * i}MiB..{2 * i + 2}MiB" for i in range(count)
    ]
    return imported(path, 1, 2, size=count * 2 * MIB), lines


# By axis: its smaller size, and what makes an input of a size.
AXES: dict[str, tuple[int, Callable[[Path, int], Input]]] = {
    "groups": (300, lambda p, n: (imported(p, n, n, groups=n), rules(n, "group:g{0}"))),
    "objects and rules": (1000, lambda p, n: (imported(p, n, n), rules(n, "o{0}"))),
    "brief objects": (300, lambda p, n: (imported(p, 8, n, brief=True), rules(n, "t{0}"))),
    "ranges and rules": (1000, ranges),
    "live allocations": (1000, lambda p, n: (one_object(p, n, 2 * MIB), rules(n, "o nth {1}"))),
    "small allocations": (1000, lambda p, n: (one_object(p, n, 700 << 10), ["device o"])),
    "kernels": (500, lambda p, n: (imported(p, 30, 5000, 8 * MIB, n), ["device o1*"])),
    "MiB of each object": (80, lambda p, n: (imported(p, 20, 100, n * MIB), ["device o1*"])),
}


def instructions(*arguments: object) -> float:
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    words = [*counter, str(UMTUNE), *map(str, arguments), "--oversubscribe=50"]
    done = subprocess.run(words, capture_output=True, text=True)
    count = re.search(r"I +refs: +([\d,]+)", done.stderr)
    if done.returncode or not count:
        sys.exit(done.stderr)
    return float(count[1].replace(",", ""))


def cpu_seconds(repeats: int, *arguments: object) -> float:
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as log:
            words = [str(UMTUNE), *map(str, arguments), "--oversubscribe=50"]
            with subprocess.Popen(words, stdout=log, stderr=log) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                sys.exit(log.read())
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def measure(
    folder: Path, axis: str, backends: Sequence[str], cost: Callable[..., float]
) -> Iterator[Row]:
    least, make = AXES[axis]
    inputs = []
    for size in (least, 10 * least):
        recording, lines = make(folder / f"{size}.umt", size)
        recording.with_suffix(".plan").write_text("\n".join(lines))
        inputs.append(recording)
    for backend in backends:
        for command in ("tune", "predict"):
            small, large = (
                cost(
                    command,
                    path,
                    f"--backend={backend}",
                    f"-o{os.devnull}"
                    if command == "tune"
                    else f"--plan={path.with_suffix('.plan')}",
                )
                for path in inputs
            )
            yield axis, least, command, backend, small, large, large / small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=AXES, action="append", help="an axis; may repeat")
    parser.add_argument("--backend", choices=BACKENDS, action="append", help="may repeat")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each case (3)")
    parser.add_argument("--instructions", action="store_true", help="count these, not seconds")
    options = parser.parse_args()
    cost = instructions if options.instructions else partial(cpu_seconds, options.repeats)
    unit = "instructions" if options.instructions else "seconds"
    with tempfile.TemporaryDirectory() as folder:
        publish(
            ("axis", "from", "command", "back end", unit, "at tenfold", "ratio"),
            (
                row
                for axis in options.only or AXES
                for row in measure(Path(folder), axis, options.backend or BACKENDS, cost)
            ),
        )


if __name__ == "__main__":
    main()
