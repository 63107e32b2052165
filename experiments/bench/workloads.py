"""Our four workloads in half their memory, by their own timers: moving beside tuned pinned.

Plans are tuned from one recording, unconfirmed. Every run must write the result of the bare one.
"""

import argparse
import filecmp
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, Report, Row, positive, publish, report_of

UMTUNE = BIN / "umtune"
MIB = 1 << 20
ARGUMENTS = {
    "louvain": "--generate skewed:vertices=3.6M",
    "pcstable": "--generate variables=10000 --orientation standard",
    "multihit": "--generate genes=20000,tumors=20000,normals=80000,hits=2 --hits 2 --max-steps 4",
    "gp": "--generate n=16384",
}


def own_seconds(report: Report) -> float:
    """Of the work itself, without the start of CUDA."""
    if "cluster_seconds" in report:
        return float(report["cluster_seconds"])
    if "seconds_by_stage" in report:
        return float(sum(report["seconds_by_stage"].values()))
    return float(sum(report.get("seconds_by_level") or report["seconds_by_part"]))


def row(name: str, folder: Path, repeats: int) -> Row:
    command = [BIN / f"umtune-{name}", *ARGUMENTS[name].split(), "--json"]
    expected, found = folder / "expected", folder / "found"
    bare = report_of(*command, "-o", expected)
    recording, times = folder / f"{name}.umt", folder / f"{name}.times.umt"
    report_of(UMTUNE, "record", "-o", recording, "--", *command)
    timed = report_of(UMTUNE, "run", "-o", times, "--", *command)
    peak = report_of(UMTUNE, "show", "--json", recording)["peak_bytes"]
    budget = f"--budget={peak // 2}"

    def milliseconds(*options: object) -> float:
        runs = [
            report_of(UMTUNE, "run", budget, *options, "--", *command, "-o", found)
            for _ in range(repeats)
        ]
        if not filecmp.cmp(expected, found, shallow=False):
            sys.exit(f"{name} gives another result with {options}")
        return 1e3 * min(map(own_seconds, runs))

    def tuned(backend: str) -> float:
        plan = folder / f"{name}.{backend}.plan"
        how = [budget, f"--backend={backend}", "--times", times, "--json"]
        report_of(UMTUNE, "tune", recording, *how, "-o", plan)
        return milliseconds("--plan", plan)

    pinned, moving, tuned_moving = tuned("pinned"), milliseconds(), tuned("moving")
    figures = [1e3 * min(own_seconds(bare), own_seconds(timed)), pinned, moving, tuned_moving]
    return [name, peak // MIB, *figures, pinned / moving, pinned / tuned_moving]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ARGUMENTS, default=list(ARGUMENTS))
    parser.add_argument("--repeats", type=positive, default=2, help="the fastest counts (2)")
    parser.add_argument("--folder", type=Path, help="keep recordings and plans in this folder")
    options = parser.parse_args()
    header = ["workload", "peak MiB", "all fits ms", "tuned pinned", "moving", "tuned moving"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        rows = (row(name, folder, options.repeats) for name in options.only)
        publish([*header, "moving gains", "tuned gains"], rows)


if __name__ == "__main__":
    main()
