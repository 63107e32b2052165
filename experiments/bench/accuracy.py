"""The model's elapsed times beside the runs that applications.py has left in its --folder.

It needs no GPU. A miss is the larger of the two times over the smaller.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Row, publish, report_of

# Work on the model may look at these. All other programs are set aside, to test it.
SEEN = ("CloverLeaf", "ECL-CC", "FFT", "LULESH", "TeaLeaf", "llm.c")


def compare(folder: Path, machine: list[str]) -> Iterator[tuple[str, str, float, float]]:
    recording, times = folder / "record.umt", folder / "times.umt"
    for label, run in json.loads((folder / "results.json").read_text()).items():
        if not (isinstance(run, dict) and run.get("budget_bytes") and run["passed"]):
            continue
        options = [*machine, f"--backend={run['backend']}", f"--budget={run['budget_bytes']}"]
        options += [f"--times={times}"] * times.exists()
        options += [f"--plan={folder / label}.plan"] * label.startswith("tuned")
        predicted = report_of(BIN / "umtune", "predict", "--json", recording, *options)
        yield folder.name, label, run["elapsed_seconds"], predicted["elapsed_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--machine", help="a profile from `umtune calibrate` on that machine")
    parser.add_argument("--seen-only", action="store_true", help="leave out what is set aside")
    options = parser.parse_args()
    machine = [f"--machine={options.machine}"] if options.machine else []
    folders = sorted(path.parent for path in options.folder.glob("*/record.umt"))
    if not folders:
        sys.exit(f"{options.folder} has no recordings; give the --folder of applications.py")
    summary: list[Row] = []
    for half in ("seen",) if options.seen_only else ("seen", "set aside"):
        chosen = [folder for folder in folders if (folder.name in SEEN) == (half == "seen")]
        rows = [row for folder in chosen for row in compare(folder, machine)]
        header = (half, "   configuration", "measured s", "predicted s", "ratio")
        publish(header, ((*row, row[3] / row[2]) for row in rows))
        print()
        for backend in ("pinned", "moving"):
            misses = [max(a / b, b / a) for _, label, a, b in rows if backend in label]
            if misses:
                summary.append((half, backend, len(misses), statistics.median(misses), max(misses)))
    publish(("programs", "back end", "runs", "median miss", "worst miss"), summary)


if __name__ == "__main__":
    main()
