"""Times umtune-pcstable: beside cuPC-S, on the papers' largest shape, and in half its memory.

cuPC-S is timed from correlations on the host to edges, separation sets and p-values on the host,
after a warm-up call. umtune-pcstable ends at the same point, but starts from the observations, in a
new process, and so also pays for the correlations.
"""

import argparse
import ctypes
import json
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from pcstable_runs import generated, search
from workload_runs import BIN, DATA, Report, Row, positive, publish, report_of

ALPHA = 0.01
CUPC_DEEPEST_LEVEL = 14
REAL_SETS = ["NCI-60", "MCC"]
# Variables and observations. With many observations, the search goes deep.
WHOLE_SHAPES = [(5000, 100), (800, 850)]
LARGEST_SHAPE = (55572, 3189)
TUNED_SHAPE = (12000, 100)
TABLES = ["whole", "largest", "half"]

Shape = tuple[int, int]


def run_cupc(library: Path, table: Path, repeats: int) -> tuple[float, int]:
    """Returns the median seconds and the edges. Its R wrapper shifts the thresholds by a level."""
    data = np.loadtxt(table, delimiter=",")
    observations, variables = data.shape
    z = statistics.NormalDist().inv_cdf(1 - ALPHA / 2)
    levels = range(CUPC_DEEPEST_LEVEL + 1)
    adjacency = np.ones((variables, variables), np.int32)
    arguments: list[Any] = [
        np.corrcoef(data.T),
        np.array([variables], np.int32),
        adjacency,
        np.array([z / math.sqrt(observations - level - 3) for level in levels]),
        np.zeros(1, np.int32),  # the level reached
        np.array([CUPC_DEEPEST_LEVEL], np.int32),
        np.ones((variables, variables)),  # p-values
        np.ones((variables, variables, CUPC_DEEPEST_LEVEL), np.int32),  # separation sets
    ]
    skeleton = ctypes.CDLL(str(library.resolve())).Skeleton
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        skeleton(*(array.ctypes for array in arguments))
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:]), int(adjacency.sum()) // 2


def level_0_share(report: Report) -> str:
    return f"{report['edges_by_level'][0] / math.comb(report['variables'], 2):.0%}"


def whole_searches(
    folder: Path, cupc: Path | None, shapes: list[Shape], repeats: int
) -> Iterator[Row]:
    tables = {name: DATA / "expression" / f"{name}.csv.gz" for name in REAL_SETS}
    for shape in shapes:
        made = tables[f"{shape[0]} x {shape[1]}"] = folder / f"{shape[0]}.csv"
        search(*generated(*shape), "--device=cpu", "--max-level=0", "--save-data", made)
    for name, table in tables.items():
        if not table.exists():
            print(f"{name} is skipped: there is no {table}; set UMTUNE_DATA", file=sys.stderr)
            continue
        ours = search(table, "--alpha", ALPHA, repeats=repeats)
        row = [name, level_0_share(ours), ours["edges"], ours["seconds"]]
        if cupc:
            seconds, edges = run_cupc(cupc, table, repeats)
            row += [edges, seconds, seconds / ours["seconds"]]
        yield row


def first_levels(variables: int, observations: int) -> Row:
    report = search(*generated(variables, observations), "--max-level", 1)
    steps = [report["correlation_seconds"], *report["seconds_by_level"], report["seconds"]]
    return [f"{variables} x {observations}", level_0_share(report), report["edges"], *steps]


def show_hottest(recording: Path) -> None:
    objects = report_of(BIN / "umtune", "show", "--json", recording)["objects"]
    accesses = sum(each["accesses"] for each in objects)
    rows = [
        [
            each["name"],
            each["bytes"] / 2**20,
            f"{each['accesses'] / accesses:.1%}",
            (each["read_bytes"] + each["written_bytes"]) / each["bytes"],
        ]
        for each in sorted(objects, key=lambda each: -each["accesses"])
    ]
    publish(["object (measured)", "MiB", "accesses", "bytes moved a byte"], rows)


def in_half_the_memory(folder: Path, shape: Shape, repeats: int) -> None:
    """A plan from `umtune tune`, beside the hand-written blocks in the same budget."""
    plan, recording, figures, cpdag = (folder / name for name in ("plan", "r.umt", "run", "cpdag"))
    program = ["--", BIN / "umtune-pcstable", *generated(*shape), "--json", "--cpdag", cpdag]
    tune = [
        "tune",
        "--json",
        "--backend=pinned",
        "--oversubscribe=50",
        "-o",
        plan,
        "--keep",
        recording,
    ]
    budget = report_of(BIN / "umtune", *tune, *program)["best"]["budget_bytes"]
    show_hottest(recording)
    print(f"\n{plan.read_text()}")
    expected = cpdag.read_text()

    def measure(*words: object) -> list[float]:
        own = report_of(BIN / "umtune", "run", "--backend=pinned", "--json-file", figures, *words)
        if cpdag.read_text() != expected:
            sys.exit(f"the graph differs under umtune run {' '.join(map(str, words))}")
        run = json.loads(figures.read_text())
        return [run["seconds"], own["seconds"], run["device_peak_bytes"] / 2**20]

    cases = {
        "all on the device": program,
        "no plan": [f"--budget={budget}", *program],
        "tuned plan": ["--plan", plan, *program],
        "explicit": [*program, "--memory=explicit", f"--device-budget={budget}"],
    }
    rows = (
        [name, *sorted(measure(*words) for _ in range(repeats))[repeats // 2]]
        for name, words in cases.items()
    )
    publish(["measured", "GPU seconds", "program's seconds", "device MiB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cupc", type=Path, help="cuPC's Skeleton.so")
    parser.add_argument("--quick", action="store_true", help="smaller generated sets, one run each")
    parser.add_argument("--repeats", type=positive, default=3, help="report the median run (3)")
    parser.add_argument("--only", choices=TABLES, action="append", help="a table; repeatable")
    args = parser.parse_args()
    tables, repeats = args.only or TABLES, 1 if args.quick else args.repeats
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "whole" in tables:
            header = ["measured", "after level 0", "edges", "seconds"]
            header += ["cuPC edges", "cuPC seconds", "speed-up"] if args.cupc else []
            shapes = [(1000, 100)] if args.quick else WHOLE_SHAPES
            publish(header, whole_searches(folder, args.cupc, shapes, repeats))
        if "largest" in tables:
            header = ["measured", "after level 0", "after level 1", "correlations s"]
            header += ["level 0 s", "level 1 s", "seconds"]
            publish(header, [first_levels(*((8000, 1000) if args.quick else LARGEST_SHAPE))])
        if "half" in tables:
            in_half_the_memory(folder, (5000, 100) if args.quick else TUNED_SHAPE, repeats)


if __name__ == "__main__":
    main()
