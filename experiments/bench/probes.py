"""What recording costs on a GPU, beside the same work without it.

  kernels  kernels of known shape: the instrumented kernel and its drain against the plain kernel
  launch   the wall time that a small launch gains, and the memory held over a million of them
  startup  the wall time of a small Louvain run: bare, recorded with empty caches, and again
  louvain  GPU time and the tracker's device memory, on a graph of 100 million arcs

programs.py has the cost over whole programs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, ROOT, Report, Row, positive, publish, report_of

UMTUNE, LOUVAIN, TEST_BIN = BIN / "umtune", BIN / "umtune-louvain", BIN.parent / "tests" / "bin"


def under(subcommand: str, scratch: Path, *options: str) -> list[object]:
    outputs = ("-o", scratch / "run.umt", "--json-file", scratch / "run.json")
    return [UMTUNE, subcommand, *options, *outputs, "--"]


def kernels(_: argparse.Namespace, scratch: Path) -> None:
    source, ptx = ROOT / "tests" / "probes" / "kernels.cu", scratch / "kernels.ptx"
    subprocess.run(["nvcc", "-ptx", "-arch=native", source, "-o", ptx], check=True)
    subprocess.run([TEST_BIN / "time_probes", ptx], check=True)


def launch(options: argparse.Namespace, scratch: Path) -> None:
    def row(name: str, prefix: Sequence[object], count: int) -> Row:
        report = report_of(*prefix, TEST_BIN / "time_launches", count)
        resident = " ".join(f"{kib / 1024:.1f}" for kib in report["resident_kib"])
        return [name, count, report["queued_us"], report["awaited_us"], resident]

    rows = [
        row("bare", [], options.launches // 10),
        row("repeated", under("record", scratch), options.launches),
        row("probed", under("record", scratch, "--every-launch"), options.launches),
    ]
    publish(["run", "launches", "queued us", "awaited us", "peak MiB after each fifth"], rows)


def startup(options: argparse.Namespace, scratch: Path) -> None:
    def seconds(prefix: Sequence[object], runs: int) -> float:
        times = []
        for _ in range(runs):
            start = time.monotonic()
            report_of(
                *prefix, LOUVAIN, "--generate", "skewed:vertices=1000", "--passes=1", "--json"
            )
            times.append(time.monotonic() - start)
        return statistics.median(times)

    if not options.keep_caches:
        os.environ.update(XDG_CACHE_HOME=str(scratch), CUDA_CACHE_PATH=str(scratch / "driver"))
    recorded = under("record", scratch)
    rows = [] if options.keep_caches else [["record, first", seconds(recorded, 1)]]
    rows += [["record", seconds(recorded, options.repeats)], ["bare", seconds([], options.repeats)]]
    publish(["run", "wall s"], rows)


def louvain(options: argparse.Namespace, scratch: Path) -> None:
    graph = [options.graph] if options.graph else ["--generate", "skewed:vertices=3.6M"]

    def measure(subcommand: str) -> Report:
        answer = report_of(*under(subcommand, scratch), LOUVAIN, *graph, "--json")
        shown = report_of(UMTUNE, "show", "--json", scratch / "run.umt")
        timed = json.loads((scratch / "run.json").read_text())
        kernel_seconds = sum(kernel["seconds"] for kernel in shown["kernels"])
        return {**shown, **answer, **timed, "kernel_seconds": kernel_seconds}

    plain, recorded = measure("run"), measure("record")
    keys = ("kernel_seconds", "seconds", "cluster_seconds")
    rows: list[Row] = [[key, plain[key], recorded[key], recorded[key] / plain[key]] for key in keys]
    publish(["figure", "run", "record", "ratio"], rows)
    print("same communities:", plain["checksum"] == recorded["checksum"])
    print(*(f"{key} {recorded[key]}" for key in ("traced_share", "peak_bytes", "tracker_bytes")))


def main() -> None:
    steps = {step.__name__: step for step in (kernels, launch, startup, louvain)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--launches", type=positive, default=1_000_000, help="(1000000)")
    parser.add_argument("--repeats", type=positive, default=5, help="of each start-up (5)")
    parser.add_argument("--keep-caches", action="store_true", help="time no first start-up")
    parser.add_argument("--graph", type=Path, help="for Louvain, in place of the generated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.steps:
            print(f"\n{name} (measured)", flush=True)
            steps[name](options, Path(scratch))


if __name__ == "__main__":
    main()
