"""Does a plan last? One tuned on a graph a tenth the size, beside one tuned on the full graph.

Both run the full graph in half its peak. The target is a ratio of at most 1.2.
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, Report, publish, report_of, study_parser

VERTICES, QUICK_VERTICES = 3_600_000, 1_000_000


def louvain(vertices: int) -> list[object]:
    return ["--", BIN / "umtune-louvain", "--generate", f"skewed:vertices={vertices}"]


def tune(plan: Path, vertices: int) -> Report:
    return report_of(
        BIN / "umtune", "tune", "--json", "--oversubscribe=50", "-o", plan, *louvain(vertices)
    )


def median_run(repeats: int, scratch: Path, *words: object) -> Report:
    runs = []
    for _ in range(repeats):
        command = [BIN / "umtune", "run", "--json-file", scratch / "run.json", *words, "--json"]
        answer = report_of(*command)
        runs.append(json.loads((scratch / "run.json").read_text()) | {"answer": answer["checksum"]})
    median: Report = sorted(runs, key=lambda run: run["seconds"])[repeats // 2]
    return median


def main() -> None:
    args = study_parser(__doc__).parse_args()
    vertices, repeats = (QUICK_VERTICES, 1) if args.quick else (VERTICES, args.repeats)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tune(scratch / "tenth", vertices // 10)
        budget = tune(scratch / "full", vertices)["best"]["budget_bytes"]
        runs = {
            label: median_run(repeats, scratch, f"--budget={budget}", policy, *louvain(vertices))
            for label, policy in [
                ("tuned on the full graph", f"--plan={scratch / 'full'}"),
                ("tuned on a tenth", f"--plan={scratch / 'tenth'}"),
                ("no plan", "--config=base"),
            ]
        }
    if len({run["answer"] for run in runs.values()}) > 1:
        sys.exit("the communities differ between plans")
    full = runs["tuned on the full graph"]["seconds"]
    rows = [
        [label, r["seconds"], r["wall_seconds"], r["seconds"] / full] for label, r in runs.items()
    ]
    publish(["plan (measured)", "seconds", "wall", "ratio"], rows, args.output)


if __name__ == "__main__":
    main()
