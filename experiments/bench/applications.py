"""Real applications in part of their memory, by their own timers: pinned against moving.

Each is first recorded, and runs without umtune only if that shows no request for managed memory.
Plans are tuned from the recording, unconfirmed. Every run must give the program's own answer.

With --folder, a later call reuses the recordings and the times in memory, and its summary includes
the configurations that were measured before.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from program_runs import UMTUNE, Program, installed_programs
from workload_runs import BIN, Report, Row, positive, publish, report_of

GIB, BLOCK_BYTES = 1 << 30, 2 << 20
LOG_LINES = 6
CONFIGURATIONS = ("pinned", "moving", "tuned-pinned", "tuned-moving")
SPEED_UPS = {"moving gains": ("pinned", "moving"), "tuned gains": ("tuned-pinned", "tuned-moving")}


@dataclass(frozen=True)
class Case:
    """A program in a budget that is some percent below its peak."""

    program: Program
    percent: int

    def label(self, configuration: str) -> str:
        return f"{configuration}-{self.percent}"

    def budget_bytes(self) -> int:
        peak: int = self.program.results["check-record"]["fitting_budget_bytes"]
        return peak * (100 - self.percent) // 100 // BLOCK_BYTES * BLOCK_BYTES

    def options(self, configuration: str) -> list[str]:
        backend = configuration.removeprefix("tuned-")
        return [f"--backend={backend}", f"--budget={self.budget_bytes()}"]

    def plan(self, configuration: str) -> Path:
        return self.program.folder / f"{self.label(configuration)}.plan"

    def tune(self, configuration: str) -> Report:
        program, plan = self.program, self.plan(configuration)
        files = ["--times", program.folder / "times.umt", "-o", plan]
        how = self.options(configuration)
        return program.ask(f"tune-{plan.stem}", "tune", program.recording, *how, *files)

    def link_bytes(self) -> int:
        entry = self.program.entry
        timed = entry.get("first_kernel", ""), entry.get("skip", "0"), entry.get("last_kernel", "")
        floor = report_of(BIN / "umtune-floor", self.program.recording, self.budget_bytes(), *timed)
        return int(floor["link_bytes"])

    def slowdown(self, configuration: str) -> float | None:
        return self.program.ratio(self.label(configuration), "bare", "own_time")


def verdict(run: Report) -> str:
    return "pass" if run["passed"] and run["own_time"] else "FAIL"


def record(program: Program) -> None:
    if not (program.may_run_bare() and program.recording.exists()):
        program.record()


def time_in_memory(program: Program, for_tuning: bool) -> Row:
    recorded = program.results["check-record"]
    if not program.may_run_bare():
        why = "asks for managed memory" if recorded.get("managed_requests") else "FAIL under record"
        return [program.name, why]
    if not program.figure("bare", "own_time"):
        program.run("bare")
    times = program.folder / "times.umt"
    if for_tuning and not times.exists():
        program.run("times", UMTUNE, "run", "-o", times, timed=False)
    bare = program.results["bare"]
    sizes = [recorded["peak_bytes"] / GIB, recorded["launches"]]
    walls = [bare["wall_seconds"], recorded["wall_seconds"]]
    return [program.name, verdict(bare), *sizes, 1e3 * bare["own_time"], *walls]


def measure(case: Case, configuration: str, tuning: Future[Report] | None) -> Row:
    program, label = case.program, case.label(configuration)
    if tuning and not tuning.result():
        program.keep(label, {"passed": False})
        return [program.name, label, "FAIL to tune"]
    how = ["--plan", case.plan(configuration)] if tuning else case.options(configuration)
    run = program.run(label, UMTUNE, "run", *how)
    moved = [run.get(key, 0) / GIB for key in ("h2d_bytes", "d2h_bytes")]
    times = [1e3 * run["own_time"], case.slowdown(configuration) or "-"]
    return [program.name, label, verdict(run), *times, *moved, run["wall_seconds"]]


def summary(cases: list[Case], floors: dict[Case, Future[int]], link: float) -> Iterator[Row]:
    """A column has a mean only if every program has a figure in it, so that means compare."""
    table = []
    for case in cases:
        in_memory = case.program.results["bare"]["own_time"]
        ratios = [max(1.0, floors[case].result() / link / in_memory)]
        gains = [
            case.program.ratio(case.label(before), case.label(after), "own_time")
            for before, after in SPEED_UPS.values()
        ]
        table.append([*ratios, *map(case.slowdown, CONFIGURATIONS), *gains])
        yield [case.program.name, *(cell or "-" for cell in table[-1])]
    columns = [[cell for cell in column if cell] for column in zip(*table, strict=True)]
    means = (statistics.geometric_mean(c) if len(c) == len(cases) else "-" for c in columns)
    yield ["geometric mean", *means]


def compare(programs: list[Program], options: argparse.Namespace) -> None:
    cases = [Case(program, percent) for percent in options.oversubscribe for program in programs]
    # Tuned runs come last, so that the CPU makes their plans while the others have the GPU.
    runs = [(case, name) for name in CONFIGURATIONS if name in options.configs for case in cases]
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        tunings = {run: pool.submit(Case.tune, *run) for run in runs if run[1].startswith("tuned")}
        floors = {case: pool.submit(case.link_bytes) for case in cases}
        print("\nruns (measured)")
        header = ["program", "   configuration", "check", "ms", "x", "in GiB", "out GiB", "wall s"]
        rows = (measure(*run, tunings.get(run)) for run in runs)
        publish(header, rows, options.folder / "runs.csv")
        for percent in options.oversubscribe:
            print(f"\nat {percent}%, over the time in memory (measured; the floor is computed)")
            chosen = [case for case in cases if case.percent == percent]
            header = ["program", "floor", *CONFIGURATIONS, *SPEED_UPS]
            rows_of_summary = summary(chosen, floors, options.link * 1e9)
            publish(header, rows_of_summary, options.folder / f"summary-{percent}.csv")


def show_failures(program: Program, options: argparse.Namespace) -> bool:
    """Prints how each failed run ended. False if there was none."""
    timed = [f"{name}-{percent}" for name in options.configs for percent in options.oversubscribe]
    if not program.may_run_bare():
        failed = ["check-record"]
    elif not program.figure("bare", "own_time"):
        failed = ["bare"]
    else:
        failed = [label for label in timed if not program.figure(label, "own_time")]
    for label in failed:
        print(f"\n{program.name}, {label}; its answer is {program.results.get('answer')}")
        logs = (program.folder / f"{prefix}{label}.log" for prefix in ("tune-", ""))
        for log in filter(Path.exists, logs):
            print(*log.read_text(errors="replace").splitlines()[-LOG_LINES:], sep="\n")
    return bool(failed)


def percentage(text: str) -> int:
    if not 0 <= int(text) < 100:
        raise argparse.ArgumentTypeError("it goes from 0 to 99")
    return int(text)


def parse_options(scratch: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("path", nargs=1, type=os.path.abspath, help="the folder of the programs and their inputs")
    add("--manifest", type=Path, default=Path(__file__).parent / "programs" / "applications.ini")
    add("--only", nargs="+", metavar="NAME", help="these programs, in this order")
    add("--oversubscribe", nargs="+", type=percentage, default=[50], help="as umtune's (50)")
    add("--configs", nargs="*", choices=CONFIGURATIONS, default=CONFIGURATIONS, help="(all)")
    add("--folder", type=Path, default=scratch, help="keep recordings, plans and logs here")
    add("--jobs", type=positive, default=1, help="programs that are recorded at once (1)")
    add("--repeats", type=positive, default=1, help="of each timed run (1)")
    add("--timeout", type=positive, default=60, help="seconds a run (60)")
    add("--link", type=positive, default=55, help="GB/s, for the floor (55, as PCIe 5 copies)")
    return parser.parse_args()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(Path(scratch))
        programs = installed_programs(options)
        if not programs:
            sys.exit(f"{options.path[0]} has none of the programs of {options.manifest}")
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(record, programs))
        print("in memory (measured)")
        for_tuning = any(name.startswith("tuned") for name in options.configs)
        header = ["program", "check", "peak GiB", "launches", "ms", "wall s", "record wall s"]
        publish(header, (time_in_memory(program, for_tuning) for program in programs))
        if timed := [program for program in programs if program.figure("bare", "own_time")]:
            compare(timed, options)
        if failed := [program.name for program in programs if show_failures(program, options)]:
            sys.exit(f"Failed: {', '.join(failed)}. With --folder, the logs are kept.")


if __name__ == "__main__":
    main()
