"""Checks the model's predictions against measurements, and times the model itself.

Recordings are made on the GPU, in plain memory. With --keep they stay in a folder, with the
measured times, and a second run needs no GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Report, Row, publish, report_of

UMTUNE = BIN / "umtune"
MIB, GIB = 1 << 20, 1 << 30
PERCENTS = (0, 10, 30, 50, 70)
GROUPS = ("csr", "hash", "community", "other")
SMALL_PATTERNS = ("triad-192", "2dconv-64", "mvt-16", "parts-2048")


class Published(NamedTuple):
    pattern: str
    machine: str
    footprint: int
    ratio: float  # of the footprint to the card's memory
    seconds: float


# docs/model.md names the sources.
PUBLISHED = [
    Published("triad", "pcie3", 12 * GIB, 0.75, 0.0157),
    Published("triad", "pcie3", 24 * GIB, 1.5, 5.108),
    Published("triad", "pcie3", 48 * GIB, 3.0, 10.285),
    Published("2dconv", "pcie4", 8 * GIB, 0.75, 2.22),
    Published("2dconv", "pcie4", 8 * GIB, 1.15, 2.60),
    Published("2dconv", "pcie4", 8 * GIB, 1.3, 2.63),
    Published("2dconv", "pcie4", 8 * GIB, 1.5, 2.79),
    Published("mvt", "pcie4", 4 * GIB, 0.75, 1.07),
    Published("mvt", "pcie4", 4 * GIB, 1.15, 2.22),
    Published("mvt", "pcie4", 4 * GIB, 1.3, 373),
    Published("mvt", "pcie4", 4 * GIB, 1.5, 503),
    Published("parts", "pcie5", 40136 * MIB, 1.25, 1.931),
    Published("parts", "pcie5", 48164 * MIB, 1.5, 1.973),
]


def umtune(subcommand: str, *arguments: object) -> Report:
    return report_of(UMTUNE, subcommand, "--json", *arguments)


def quietly(*arguments: object) -> None:
    done = subprocess.run([UMTUNE, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


class Bench:
    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder, self.quick = folder, quick
        # About 10 million, 100 million and a billion arcs.
        self.graphs = ["louvain-360k"] if quick else ["louvain-360k", "louvain-3.6M", "louvain-36M"]
        self.full = self.graphs[0 if quick else 1]

    def command(self, program: str) -> list[object]:
        """A program is `louvain-VERTICES` or `PATTERN-MEBIBYTES`."""
        name, size = program.split("-")
        if name != "louvain":
            return [BIN / "umtune-patterns", name, f"{size}MiB"]
        graph, spec = self.folder / f"{size}.umg", f"--generate=skewed:vertices={size}"
        if not graph.exists():
            report_of(BIN / "umtune-louvain", "--json", "--no-clustering", spec, "--save", graph)
        return [BIN / "umtune-louvain", graph, "--passes=1"]

    def kept(self, program: str, label: str, *arguments: object) -> Path:
        path = self.folder / f"{program}{label}"
        if not path.exists():
            quietly(*arguments, path, "--", *self.command(program))
        return path

    def recorded(self, program: str, *options: str) -> Path:
        return self.kept(program, f"{''.join(options)}.umt", "record", *options, "-o")

    def timed(self, program: str) -> list[object]:
        return [self.recorded(program), "--times", self.kept(program, ".times.umt", "run", "-o")]

    def compared(self, program: str, label: str, model: list[object], *options: object) -> Row:
        predicted = umtune("predict", *self.timed(program), *model, *options)["seconds"]
        times = self.folder / f"{program}.{label.replace(' ', '-')}.umt"
        figures = times.with_suffix(".json")
        run = ["run", "--backend=pinned", *options, "-o", times, "--json-file"]
        self.kept(program, figures.name[len(program) :], *run)
        measured = json.loads(figures.read_text())["seconds"]
        return program, label, measured, predicted, predicted / measured

    def pinned(self) -> Iterator[Row]:
        yield "program", "placement", "measured s", "predicted s", "ratio"
        machine, plan = self.folder / "card.machine", self.folder / "tuned.plan"
        if not machine.exists():
            quietly("calibrate", "-o", machine)
        model: list[object] = ["--backend=pinned", "--machine", machine]
        half = [*self.timed(self.full), *model, "--oversubscribe=50"]
        if not plan.exists():
            quietly("tune", *half, "-o", plan)
        budget = f"--budget={umtune('predict', *half)['budget_bytes']}"
        yield self.compared(self.full, "tuned in half", model, "--plan", plan)
        yield self.compared(self.full, "first come in half", model, budget)
        for group in GROUPS:
            policy = f"--policy=group:{group}=host"
            yield self.compared(self.full, f"{group} on host", model, policy)
        for program in (self.full, *SMALL_PATTERNS):
            yield self.compared(program, "all on host", model, "--policy=*=host")

    def patterns(self) -> Iterator[Row]:
        yield "pattern", "ratio", "published s", "predicted s", "factor"
        for row in PUBLISHED:
            if self.quick and row.footprint > 8 * GIB:
                continue
            options = ["--machine", row.machine, "--budget", int(row.footprint / row.ratio)]
            recording = self.timed(f"{row.pattern}-{row.footprint // MIB}")
            seconds = umtune("predict", *recording, "--phase=timed", *options)["seconds"]
            yield row.pattern, row.ratio, row.seconds, seconds, seconds / row.seconds

    def exact(self) -> Iterator[Row]:
        """Bytes moved by the default recording, over by exact counts. --skip thins the log."""
        yield "program", "against", *(f"{percent}%" for percent in PERCENTS[1:])

        def moved(path: Path, percent: int) -> float:
            totals = umtune("predict", path, "--oversubscribe", percent)["totals"]
            return float(totals["h2d_bytes"] + totals["d2h_bytes"])

        pairs = [(program, "--exact") for program in (*SMALL_PATTERNS, "louvain-60k")]
        pairs += [(program, "--skip=1000000") for program in ("louvain-60k", self.full)]
        for program, option in pairs:
            default, exact = self.recorded(program), self.recorded(program, option)
            for path in (default, exact):
                if not umtune("show", path)["complete"]:
                    sys.exit(f"{path} ends early, so it cannot be compared; record it again")
            yield program, option, *(moved(default, p) / moved(exact, p) for p in PERCENTS[1:])

    def search(self) -> Iterator[Row]:
        yield "over %", "searched s", "best of 11", "to it", "bound s", "to it"
        for percent in (30, 50, 70):
            options = ["--machine", "pcie3", "--oversubscribe", percent, "-o", os.devnull]
            result = umtune("tune", "--backend=managed", *self.timed(self.full), *options)
            best, bound = result["best"]["seconds"], result["lower_bound_seconds"]
            rival = result["best_by_group"]
            yield percent, best, rival["label"], best / rival["seconds"], bound, best / bound

    def speed(self) -> Iterator[Row]:
        yield "program", "peak MiB", "55 cells s", "tune s", "model MiB", "allowed MiB"
        for program in self.graphs:
            path = self.recorded(program)
            peak = umtune("predict", path)["fitting_budget_bytes"]
            with tempfile.TemporaryDirectory() as cells:
                sweeping, _ = cost_of("sweep", path, "-o", cells)
            tuning, memory = cost_of("tune", path, "--backend=managed", "--oversubscribe", 50)
            allowed = (peak / 100 + 200e6) / MIB
            yield program, peak // MIB, sweeping, tuning, memory // MIB, allowed


def cost_of(*arguments: object) -> tuple[float, int]:
    """The wall seconds and peak bytes of a command, on two cores."""
    start = time.perf_counter()
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    words = ["taskset", "-c", cores, str(UMTUNE), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(words, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    parts = ["pinned", "patterns", "exact", "search", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse recordings here")
    parser.add_argument("--only", choices=parts, action="append", help="a part; may repeat")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.keep or Path(scratch), options.quick)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for part in options.only or parts:
            rows = getattr(bench, part)()
            publish(next(rows), rows)
            print()


if __name__ == "__main__":
    main()
