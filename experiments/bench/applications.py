"""Real applications in part of their memory, by their own timers: pinned against moving.

Each is first recorded, and runs without umtune only if that shows no request for managed memory.
A second recording finds its probes cached, and gives the cost of recording; CUPTI times the kernels
of that run and of the bare one. Plans are tuned from it, unconfirmed. Every run must give the
program's own answer, and those in a budget leave their kernels' times in CONFIGURATION-PERCENT.umt.

With --folder, a later call reuses the recordings and the times in memory, and its summary includes
the configurations that were measured before.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from program_runs import UMTUNE, Program, installed_programs
from workload_runs import BIN, Report, Row, positive, publish, report_of

MIB, GIB, BLOCK_BYTES = 1 << 20, 1 << 30, 2 << 20
LOG_LINES = 6
BACKENDS = ("pinned", "moving")
CONFIGURATIONS = (*BACKENDS, "tuned-pinned", "tuned-moving")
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

    def ratio(self, configuration: str, base: str) -> float | None:
        return self.program.ratio(self.label(configuration), self.label(base), "own_time")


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
        program.run("bare", clocked=True)
    if not program.figure("record", "own_time"):
        program.run("record", UMTUNE, "record", "-o", program.recording, clocked=True)
    times = program.folder / "times.umt"
    if for_tuning and not times.exists():
        program.run("times", UMTUNE, "run", "-o", times, timed=False)
    bare = program.results["bare"]
    sizes = [recorded["peak_bytes"] / GIB, recorded["launches"]]
    walls = [bare["wall_seconds"], recorded["wall_seconds"]]
    return [program.name, verdict(bare), *sizes, 1e3 * bare["own_time"], *walls]


def summed_up(table: Sequence[tuple[str, Sequence[float | None]]]) -> Iterator[Row]:
    """A column is summed up only if every row has a figure in it, so that means compare."""
    for name, cells in table:
        yield [name, *(cell or "-" for cell in cells)]
    columns = [list(filter(None, c)) for c in zip(*(cells for _, cells in table), strict=True)]
    for name, of in (("geometric mean", statistics.geometric_mean), ("largest", max)):
        yield [name, *(of(c) if len(c) == len(table) else "-" for c in columns)]


def cost_of_recording(program: Program) -> list[float | None]:
    keys = ("busy_seconds", "own_time", "wall_seconds")
    ratios = [program.ratio("record", "bare", key) for key in keys]
    return [*ratios, program.recording.stat().st_size / MIB]


def measure(case: Case, configuration: str, tuning: Future[Report] | None) -> Row:
    program, label = case.program, case.label(configuration)
    if tuning and not tuning.result():
        program.keep(label, {"passed": False})
        return [program.name, label, "FAIL to tune"]
    how = ["--plan", case.plan(configuration)] if tuning else case.options(configuration)
    run = program.run(label, UMTUNE, "run", *how, "-o", program.folder / f"{label}.umt")
    moved = [run.get(key, 0) / GIB for key in ("h2d_bytes", "d2h_bytes")]
    times = [1e3 * run["own_time"], case.slowdown(configuration) or "-"]
    return [program.name, label, verdict(run), *times, *moved, run["wall_seconds"]]


def summary(case: Case, link_seconds: float) -> list[float | None]:
    floor = max(1.0, link_seconds / case.program.results["bare"]["own_time"])
    gains = [case.ratio(before, after) for before, after in SPEED_UPS.values()]
    return [floor, *map(case.slowdown, CONFIGURATIONS), *gains]


def publish_plans(cases: list[Case], output: Path) -> None:
    ratios = {case: [case.ratio(f"tuned-{name}", name) for name in BACKENDS] for case in cases}
    table = [(f"{c.program.name} {c.percent}%", cells) for c, cells in ratios.items() if any(cells)]
    if table:
        print("\nthe time with a plan over that with none (measured)")
        publish(["program", *BACKENDS], summed_up(table), output)


def compare(programs: list[Program], options: argparse.Namespace, deadline: float) -> None:
    budgets = {percent: [Case(p, percent) for p in programs] for percent in options.oversubscribe}
    cases = [case for chosen in budgets.values() for case in chosen]
    names = [name for name in CONFIGURATIONS if name in options.configs]
    # Runs that are compared follow each other, since a shared link's speed drifts within minutes.
    runs = [(case, name) for case in cases for name in names]
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        floors = {case: pool.submit(case.link_bytes) for case in cases}
        tunings = {run: pool.submit(Case.tune, *run) for run in runs if run[1].startswith("tuned")}
        print("\nruns (measured)")
        header = ["program", "   configuration", "check", "ms", "x", "in GiB", "out GiB", "wall s"]
        rows = (measure(*run, tunings.get(run)) for run in runs if time.monotonic() < deadline)
        publish(header, rows, options.folder / "runs.csv")
        for tuning in tunings.values():
            tuning.cancel()
    link = options.link * 1e9
    for percent, chosen in budgets.items():
        print(f"\nat {percent}%, over the time in memory (measured; the floor is computed)")
        table = [(c.program.name, summary(c, floors[c].result() / link)) for c in chosen]
        header = ["program", "floor", *CONFIGURATIONS, *SPEED_UPS]
        publish(header, summed_up(table), options.folder / f"summary-{percent}.csv")
    publish_plans(cases, options.folder / "plans.csv")


def show_failures(program: Program, options: argparse.Namespace) -> bool:
    """Prints how each failed run ended. False if there was none."""
    timed = [f"{name}-{percent}" for name in options.configs for percent in options.oversubscribe]
    if not program.may_run_bare():
        failed = ["check-record"]
    elif not program.figure("bare", "own_time"):
        failed = ["bare"]
    else:
        tried = [label for label in ("record", *timed) if label in program.results]
        failed = [label for label in tried if not program.figure(label, "own_time")]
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
    add("--jobs", type=positive, default=1, help="first recordings at once (1)")
    add("--repeats", type=positive, default=1, help="of each timed run (1)")
    add("--timeout", type=positive, default=60, help="seconds a run (60); a first gets 5x")
    add("--seconds", type=positive, default=math.inf, help="start no run in a budget after this")
    add("--link", type=positive, default=55, help="GB/s, for the floor (55, as PCIe 5 copies)")
    return parser.parse_args()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(Path(scratch))
        deadline = time.monotonic() + options.seconds
        programs = installed_programs(options)
        if not programs:
            sys.exit(f"{options.path[0]} has none of the programs of {options.manifest}")
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(record, programs))
        print("in memory (measured)")
        for_tuning = any(name.startswith("tuned") for name in options.configs)
        header = ["program", "check", "peak GiB", "launches", "ms", "wall s", "first record s"]
        publish(header, (time_in_memory(program, for_tuning) for program in programs))
        if timed := [program for program in programs if program.figure("bare", "own_time")]:
            print("\nrecording with cached probes, over the bare run (measured)")
            header = ["program", "kernel time", "own timer", "wall time", "size in MiB"]
            costs = [(program.name, cost_of_recording(program)) for program in timed]
            publish(header, summed_up(costs), options.folder / "recording.csv")
            compare(timed, options, deadline)
        if failed := [program.name for program in programs if show_failures(program, options)]:
            sys.exit(f"Failed: {', '.join(failed)}. With --folder, the logs are kept.")


if __name__ == "__main__":
    main()
