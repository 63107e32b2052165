"""The Louvain paper's study: eleven configurations of hints at five budgets (its Table III).

Each graph is swept twice: measured on the pinned back end, and predicted for Unified Memory from
one recording. Give the paper's graphs by path, or a generated one is used.
"""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from workload_runs import BIN, ROOT, positive

GRAPH, QUICK_GRAPH = "skewed:vertices=1M", "skewed:vertices=200k"
PERCENTS, QUICK_PERCENTS = "0,10,30,50,70", "50"
CONFIGS = ",".join(["base", *(f"adv{number}" for number in range(1, 11)), "tuned"])


def umtune(*arguments: object, folder: Path | None) -> None:
    """Only a sweep's tables go to standard output."""
    command = [str(word) for word in [BIN.resolve() / "umtune", *arguments]]
    output = None if arguments[0] == "sweep" else subprocess.DEVNULL
    if status := subprocess.run(command, cwd=folder, stdout=output).returncode:
        sys.exit(status)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path, metavar="GRAPH")
    parser.add_argument("--quick", action="store_true", help="a small graph at 50%%, one run each")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each cell (3)")
    parser.add_argument("--oversubscribe", metavar="LIST", help="percentages (the paper's five)")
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
    args.output = args.output.resolve()
    args.oversubscribe = args.oversubscribe or (QUICK_PERCENTS if args.quick else PERCENTS)
    return args


@dataclass(frozen=True)
class Subject:
    program: list[object]  # an input follows it
    inputs: list[str]
    options: list[object]  # for both sweeps
    folder: Path | None = None  # to run it in


def choose_subject(args: argparse.Namespace) -> Subject:
    graphs = [str(graph.resolve()) for graph in args.graphs]
    options: list[object] = ["--configs", CONFIGS, "--oversubscribe", args.oversubscribe]
    ours = BIN.resolve() / "umtune-louvain"
    if args.rundemanen:  # it reads fewprimes.txt from its working folder
        options += ["--groups", ROOT / "experiments" / "rundemanen.groups"]
        return Subject([args.rundemanen.resolve()], graphs, options, args.rundemanen.parent)
    if graphs:
        return Subject([ours], graphs, options)
    return Subject([ours, "--generate"], [QUICK_GRAPH if args.quick else GRAPH], options)


def measure(subject: Subject, args: argparse.Namespace) -> None:
    words = [*subject.options, *(f"--input={name}" for name in subject.inputs)]
    words += ["--backend", args.backend, "--timeout", args.timeout, "-o", args.output / "measured"]
    words += ["--repeats=1", "--confirm=0"] if args.quick else ["--repeats", args.repeats]
    umtune("sweep", *words, "--", *subject.program, "{}", folder=subject.folder)


def predict(subject: Subject, output: Path) -> None:
    stems = [f"{number}-{Path(name).name}" for number, name in enumerate(subject.inputs, 1)]
    for name, stem in zip(subject.inputs, stems, strict=True):
        if (output / f"{stem}.times.umt").exists():
            continue
        for command, suffix in [("record", ".umt"), ("run", ".times.umt")]:
            words = [command, "-o", output / (stem + suffix), "--", *subject.program, name]
            umtune(*words, folder=subject.folder)
    words = [*subject.options, *(f"--input={stem}" for stem in stems), "-o", "predicted"]
    umtune("sweep", *words, "--times={}.times.umt", "{}.umt", folder=output)


def main() -> None:
    args = parse_arguments()
    subject = choose_subject(args)
    measure(subject, args)
    predict(subject, args.output)


if __name__ == "__main__":
    main()
