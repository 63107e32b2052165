"""The Louvain paper's study: eleven configurations of hints at five budgets (its Table III).

Each graph is swept twice: measured on the pinned back end, and predicted for Unified Memory from
one recording. Give the paper's graphs by path, or a generated one is used.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from workload_runs import BIN, ROOT, positive

GRAPH, QUICK_GRAPH = "skewed:vertices=1M", "skewed:vertices=200k"
CONFIGS = ",".join(["base", *(f"adv{number}" for number in range(1, 11)), "tuned"])


def umtune(*arguments: object, folder: Path | None) -> None:
    command = [str(word) for word in [BIN.resolve() / "umtune", *arguments]]
    status = subprocess.run(
        command, cwd=folder, stdout=None if arguments[0] == "sweep" else 2
    ).returncode
    if status:
        sys.exit(status)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path, metavar="GRAPH")
    parser.add_argument("--quick", action="store_true", help="a small graph, one run each")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each cell (3)")
    parser.add_argument("--timeout", default="10m", help="for one run (10m)")
    parser.add_argument("-o", "--output", type=Path, default=Path("louvain-hints"), metavar="DIR")
    parser.add_argument(
        "--rundemanen",
        type=Path,
        metavar="PROGRAM",
        help="study the paper's own program instead; GRAPH is then in its binary format",
    )
    parser.add_argument(
        "--backend",
        choices=["pinned", "managed"],
        default="pinned",
        help="of the measured sweep; managed is the paper's, and needs a card of your own",
    )
    args = parser.parse_args()
    if args.rundemanen and not args.graphs:
        parser.error("--rundemanen needs a GRAPH")
    return args


def main() -> None:
    args = parse_arguments()
    output, folder, groups = args.output.resolve(), None, []
    inputs = [str(graph.resolve()) for graph in args.graphs]
    program = [BIN.resolve() / "umtune-louvain", *([] if inputs else ["--generate"])]
    inputs = inputs or [QUICK_GRAPH if args.quick else GRAPH]
    if args.rundemanen:  # it reads fewprimes.txt from its working folder
        program, folder = [args.rundemanen.resolve()], args.rundemanen.parent
        groups = ["--groups", ROOT / "experiments" / "rundemanen.groups"]

    def sweep(source: str, names: list[str], *words: object) -> None:
        each = [f"--input={name}" for name in names]
        umtune(
            "sweep",
            "-o",
            output / source,
            "--configs",
            CONFIGS,
            *groups,
            *each,
            *words,
            folder=folder,
        )

    live = ["--backend", args.backend, "--timeout", args.timeout]
    sweep(
        "measured",
        inputs,
        *live,
        "--repeats",
        1 if args.quick else args.repeats,
        "--",
        *program,
        "{}",
    )
    recordings = [output / f"{n}-{Path(name).name}.umt" for n, name in enumerate(inputs, 1)]
    for name, recording in zip(inputs, recordings, strict=True):
        if not recording.exists():
            umtune("record", "-o", recording, "--", *program, name, folder=folder)
            umtune("run", "-o", f"{recording}.times", "--", *program, name, folder=folder)
    sweep("predicted", list(map(str, recordings)), "--times={}.times", "{}")


if __name__ == "__main__":
    main()
