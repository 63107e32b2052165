"""The main job: Louvain in half its peak, under a tuned plan and under every simpler placement.

Ballast in another process leaves the budget free, so the plain program runs out of memory.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import ballast
from workload_runs import BIN, Report, Row, publish, report_of, study_parser

VERTICES, QUICK_VERTICES = 3_600_000, 360_000
GROUPS = ["csr", "hash", "community", "other"]
MIB = 1 << 20
MODULE_BYTES = 32 * MIB  # beside the budget, for the program's code and stacks


@dataclass(frozen=True)
class Placement:
    label: str
    options: list[str]
    is_whole_group: bool = False


def louvain(work: Path, vertices: int) -> list[object]:
    graph = work / f"skewed-{vertices}.umg"
    if not graph.exists():
        spec = f"skewed:vertices={vertices}"
        report_of(BIN / "umtune-louvain", "--json", "--generate", spec, "--save", graph)
    return [BIN / "umtune-louvain", "--json", graph]


def tune(stem: Path, program: list[object], *options: object) -> Report:
    files = ["-o", f"{stem}.plan", "--keep", f"{stem}.umt"]
    half = ["--backend=pinned", "--oversubscribe=50"]
    return report_of(BIN / "umtune", "tune", "--json", *half, *files, *options, "--", *program)


def whole_groups() -> Iterator[Placement]:
    """Each set of groups on the host, with the rest first come, first served."""
    for count in range(1, len(GROUPS)):
        for groups in itertools.combinations(GROUPS, count):
            options = [f"--policy=group:{group}=host" for group in groups]
            yield Placement("host: " + "+".join(groups), options, is_whole_group=True)


@dataclass
class Job:
    program: list[object]
    stem: Path  # of the plan and the recordings
    budget_bytes: int
    checksum: str

    def predict(self, placement: Placement) -> float:
        options = ["--backend=pinned", f"--budget={self.budget_bytes}", *placement.options]
        recordings = [f"--times={self.stem}.times.umt", f"{self.stem}.umt"]
        return float(
            report_of(BIN / "umtune", "predict", "--json", *options, *recordings)["seconds"]
        )

    def run(self, *options: str) -> Report:
        figures = self.stem.with_name("run.json")
        command = [BIN / "umtune", "run", f"--json-file={figures}", f"--budget={self.budget_bytes}"]
        done = capture(*command, "--backend=pinned", *options, "--", *self.program)
        if done.returncode:
            sys.exit(done.stderr)
        run: Report = json.loads(figures.read_text())
        if not run["stopped"] and json.loads(done.stdout)["checksum"] != self.checksum:
            sys.exit(f"the communities under {' '.join(options)} differ from the plain run's")
        return run

    def median_run(self, repeats: int, *options: str) -> Report:
        runs = [self.run(*options) for _ in range(repeats)]
        return sorted(runs, key=lambda run: run["seconds"])[repeats // 2]


def capture(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def describe(plain: Report, tuned: Report) -> None:
    best, unprobed, probed = tuned["best"], tuned["plain"], tuned["probed"]
    print(
        f"{2 * plain['edges']} arcs, {unprobed['launches']} launches; a budget of "
        f"{best['budget_bytes'] / MIB:.0f} MiB, half the peak\n"
        f"all on the device: {unprobed['seconds']:.4g} s of GPU work, "
        f"{unprobed['wall_seconds']:.3g} s wall\n"
        f"recording: {probed['kernel_seconds']:.4g} s in kernels against "
        f"{unprobed['kernel_seconds']:.4g} s, "
        f"{probed['kernel_seconds'] / unprobed['kernel_seconds']:.2f} times; "
        f"{probed['wall_seconds']:.3g} s wall",
        flush=True,
    )


def check_out_of_memory(program: list[object]) -> None:
    done = capture(*program)
    if not done.returncode or "out of memory" not in done.stderr:
        sys.exit(f"the plain program should have run out of memory\n{done.stderr}")
    print(f"plain, beside the ballast: {done.stderr.strip()}", flush=True)


def compare(job: Job, placements: list[Placement], args: argparse.Namespace) -> Iterator[Row]:
    """The first placement is the tuned one."""
    with ThreadPoolExecutor(8) as pool:
        predictions = list(pool.map(job.predict, placements))
    tuned_seconds = 0.0
    for placement, predicted in zip(placements, predictions, strict=True):
        if placement.is_whole_group:
            run = job.run(*placement.options, f"--for={args.cut * tuned_seconds:.6f}")
        else:
            run = job.median_run(args.repeats, *placement.options)
        tuned_seconds = tuned_seconds or run["seconds"]
        figures = [run["seconds"], run["seconds"] / tuned_seconds, run["wall_seconds"]]
        shown = [f"> {figure:.4g}" if run["stopped"] else figure for figure in figures]
        yield [placement.label, predicted, *shown, run["device_peak_bytes"] // MIB]


def measure(work: Path, args: argparse.Namespace) -> None:
    vertices = QUICK_VERTICES if args.quick else VERTICES
    program = louvain(work, vertices)
    plain = report_of(*program)
    tuned = tune(work / "full", program)
    describe(plain, tuned)
    tune(work / "tenth", louvain(work, vertices // 10))
    placements = [
        Placement("tuned", [f"--plan={work / 'full.plan'}"]),
        Placement("tuned on a tenth", [f"--plan={work / 'tenth.plan'}"]),
        Placement("first come, first served", []),
        Placement("host: everything", ["--policy=*=host"]),
        *(whole_groups() if args.cut else []),
    ]
    job = Job(program, work / "full", tuned["best"]["budget_bytes"], plain["checksum"])
    with ballast.leaving(job.budget_bytes + MODULE_BYTES):
        check_out_of_memory(program)
        header = ["placement", "predicted s", "measured s", "over tuned", "wall s", "device MiB"]
        publish(header, compare(job, placements, args), args.output)


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument(
        "--cut",
        type=float,
        default=5,
        help="stop a whole-group placement at this many times the tuned time; 0 skips them (5)",
    )
    parser.add_argument("--work", type=Path, help="keep graphs, plans and recordings here")
    args = parser.parse_args()
    args.repeats = 1 if args.quick else args.repeats
    with tempfile.TemporaryDirectory() as scratch:
        work = args.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        measure(work, args)


if __name__ == "__main__":
    main()
