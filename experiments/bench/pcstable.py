"""Times umtune-pcstable: beside cuPC-S, and on the largest shape in the papers.

cuPC-S is timed from correlations on the host to edges, separation sets and p-values on the host,
after a warm-up call. umtune-pcstable ends at the same point, but starts from the observations, in a
new process, and so also pays for the correlations.
"""

import argparse
import ctypes
import math
import os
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
from workload_runs import DATA, Report, Row, positive, publish

ALPHA = 0.01
CUPC_DEEPEST_LEVEL = 14
REAL_SETS = ["NCI-60", "MCC"]
LARGEST_SHAPE = (55572, 3189)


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


def whole_searches(folder: Path, cupc: Path | None, variables: int, repeats: int) -> Iterator[Row]:
    tables = {name: DATA / "expression" / f"{name}.csv.gz" for name in REAL_SETS}
    made = tables[f"{variables} x 100"] = folder / "generated.csv"
    search(*generated(variables, 100), "--device=cpu", "--max-level=0", "--save-data", made)
    for name, table in tables.items():
        if not table.exists():
            print(f"{name} is skipped: there is no {table}; set UMTUNE_DATA", file=sys.stderr)
            continue
        ours = search(table, "--alpha", ALPHA, "--separations", os.devnull, repeats=repeats)
        row = [name, level_0_share(ours), ours["edges"], ours["seconds"]]
        if cupc:
            seconds, edges = run_cupc(cupc, table, repeats)
            row += [edges, seconds, seconds / ours["seconds"]]
        yield row


def first_levels(variables: int, observations: int) -> Row:
    report = search(*generated(variables, observations), "--max-level", 1)
    steps = [report["correlation_seconds"], *report["seconds_by_level"], report["seconds"]]
    return [f"{variables} x {observations}", level_0_share(report), report["edges"], *steps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cupc", type=Path, help="cuPC's Skeleton.so")
    parser.add_argument("--quick", action="store_true", help="smaller generated sets, one run each")
    parser.add_argument("--repeats", type=positive, default=3, help="report the median run (3)")
    parser.add_argument("--only", choices=["whole", "largest"], help="one of the two tables")
    args = parser.parse_args()
    if args.only != "largest":
        header = ["measured", "after level 0", "edges", "seconds"]
        header += ["cuPC edges", "cuPC seconds", "speed-up"] if args.cupc else []
        variables, repeats = (1000, 1) if args.quick else (5000, args.repeats)
        with tempfile.TemporaryDirectory() as folder:
            publish(header, whole_searches(Path(folder), args.cupc, variables, repeats))
    if args.only != "whole":
        header = ["measured", "after level 0", "after level 1", "correlations s"]
        header += ["level 0 s", "level 1 s", "seconds"]
        publish(header, [first_levels(*((8000, 1000) if args.quick else LARGEST_SHAPE))])


if __name__ == "__main__":
    main()
