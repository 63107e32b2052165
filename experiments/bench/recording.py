"""Imports, shows and reports a long recording and a large one. Needs no GPU.

The long log has 10,000 objects of 256 KiB to 1 MiB and a million launches of 50 kernels. Each
launch reads one object whole and writes a page of another, both drawn at random with a fixed seed.
The large log has 20 objects of 8,000 MiB, 156 GiB in all, and 100 such launches.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UMTUNE = Path(os.environ.get("UMTUNE_BUILD", ROOT / "build")) / "bin" / "umtune"


def write_log(path: Path, sizes: list[int], launches: int) -> None:
    chance = random.Random(1)
    objects = len(sizes)
    with path.open("w") as log:
        log.write("op,object,offset,bytes,group\n")
        log.writelines(f"alloc,o{i},0,{size},g{i % 4}\n" for i, size in enumerate(sizes))
        for launch in range(launches):
            read, written = int(objects * chance.random() ** 2), chance.randrange(objects)
            log.write(f"launch,k{launch % 50},,,\n")
            log.write(f"read,o{read},0,{sizes[read]},\nwrite,o{written},0,65536,\n")


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: str, source: Path, output: Path | None) -> None:
    words = [str(UMTUNE), command, str(source), *(["-o", str(output)] if output else [])]
    start, cpu = time.monotonic(), children_cpu_seconds()
    environment = {"UMTUNE_PYTHON": sys.executable, **os.environ}
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL, env=environment)
    wall, cpu = time.monotonic() - start, children_cpu_seconds() - cpu
    size = f"{output.stat().st_size / 1e6:9.1f}" if output else ""
    print(f"{command:8} {wall:8.1f} {cpu:8.1f} {size}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a hundredth of the size")
    scale = 100 if parser.parse_args().quick else 1
    chance = random.Random(1)
    logs = {
        "long": ([chance.randint(1, 4) << 18 for _ in range(10_000 // scale)], 1_000_000 // scale),
        "large": ([8000 // scale << 20] * 20, 100),
    }
    with tempfile.TemporaryDirectory() as folder:
        log, recording, page = (Path(folder, name) for name in ("a.csv", "a.umt", "a.html"))
        for name, (sizes, launches) in logs.items():
            write_log(log, sizes, launches)
            print(f"Measured, on the {name} log of {log.stat().st_size / 1e6:.1f} MB")
            print(f"{'command':8} {'wall s':>8} {'CPU s':>8} {'output MB':>9}")
            measure("import", log, recording)
            measure("show", recording, None)
            measure("report", recording, page)


if __name__ == "__main__":
    main()
