"""Times PC-stable's skeleton, multi-hit's search and the Gaussian process's gradient beside
another build of them, such as the last release.

The two take turns, and must give the same answer. A row has each one's fastest run, and the spread:
how much slower its slowest was. A ratio nearer to 1 than the spreads shows no change.
"""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from pcstable_runs import generated
from workload_runs import BIN, DATA, Report, Row, positive, publish, report_of

MCC = DATA / "expression" / "MCC.csv.gz"
ACC: list[object] = [
    *("--tumor", DATA / "mutations" / "ACC-mc3-tumor.geneSampleList.gz"),
    *("--normal", DATA / "mutations" / "normal-training.geneSampleList.gz"),
]


class Case(NamedTuple):
    workload: str
    name: str
    arguments: list[object]


CASES = [
    Case("pcstable", "MCC", ["--keep-separations", MCC]),
    Case("pcstable", "5000 x 100", ["--keep-separations", *generated(5000, 100)]),
    Case("pcstable", "800 x 850", ["--keep-separations", *generated(800, 850)]),
    Case("multihit", "ACC, 4 hits", [*ACC, "--hits=4"]),
    Case("multihit", "ACC, 5 hits", [*ACC, "--hits=5"]),
    Case("gp", "n = 16384", ["--generate=n=16384", "--repeat=4"]),
]
ANSWERS: dict[str, Callable[[Report], object]] = {
    "pcstable": lambda report: report["edges_by_level"],
    "multihit": lambda report: [step["genes"] for step in report["combinations"]],
    "gp": lambda report: [f"{slope:.5g}" for slope in report["gradient"].values()],
}


def seconds_of(report: Report) -> float:
    """The Gaussian process's `seconds` has all its repeats; its stages are the fastest one's."""
    return float(sum(report.get("seconds_by_stage", {}).values()) or report["seconds"])


def compare(case: Case, other: Path, repeats: int) -> Row:
    name = f"{case.workload} {case.name}"
    for word in case.arguments:
        if isinstance(word, Path) and not word.exists():
            return [name, "skipped: set UMTUNE_DATA"]
    # Kernels load before the clock starts; but cuBLAS has too many, so there a repeat loads them.
    os.environ["CUDA_MODULE_LOADING"] = "LAZY" if case.workload == "gp" else "EAGER"
    ours: list[Report] = []
    theirs: list[Report] = []
    turns = [(BIN, ours), (other, theirs)]
    for _ in range(repeats):
        for folder, reports in turns:
            reports.append(report_of(folder / f"umtune-{case.workload}", "--json", *case.arguments))
        turns.reverse()  # so that neither always finds the card warm
    first, *answers = map(ANSWERS[case.workload], ours + theirs)
    for answer in answers:
        if answer != first:
            sys.exit(f"{name}: one run gave {first}, and another {answer}")
    now, before = (sorted(map(seconds_of, reports)) for reports in (ours, theirs))
    spreads = (f"{times[-1] / times[0] - 1:.1%}" for times in (now, before))
    return [name, now[0], before[0], now[0] / before[0], *spreads]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the other build's programs")
    parser.add_argument("--only", choices=ANSWERS, action="append", help="a workload; repeatable")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each (3)")
    options = parser.parse_args()
    cases = [case for case in CASES if case.workload in (options.only or ANSWERS)]
    header = ["measured", "seconds", "other's", "ratio", "spread", "other's"]
    publish(header, (compare(case, options.folder.resolve(), options.repeats) for case in cases))


if __name__ == "__main__":
    main()
