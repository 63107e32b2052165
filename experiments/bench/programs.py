"""umtune in front of programs that it did not expect: does each pass, and at what cost?

The steps, for each program of the manifest that is installed:

  check  it passes its own check under `record`, and under `run` at 50%
  plain  bare, and under `run` with all on the device
  cost   under `record`, with and without --every-launch, against the bare run
  tune   at 50%, first come first served against the plan tuned from the recording
  slow   under `record --exact` and compute-sanitizer, where the manifest asks for it

A program runs without umtune only after its recording has shown no request for managed memory.
With --folder, the steps can be separate calls, and each run's output is kept.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from program_runs import UMTUNE, Program, installed_programs
from workload_runs import ROOT, Row, positive, publish


def has_failed(program: Program) -> bool:
    runs = [run for run in program.results.values() if "passed" in run]
    return "summary" not in program.results or not all(run["passed"] for run in runs)


def budget(program: Program) -> str:
    return f"--budget={program.results['summary']['half_bytes']}"


def run_limited(program: Program, label: str, *options: object, timed: bool = True) -> None:
    program.run(label, UMTUNE, "run", *options, *program.words("options"), timed=timed)


def summarise(program: Program) -> None:
    shown = program.ask("show", "show", program.recording)
    half = program.ask(
        "half", "predict", program.recording, "--oversubscribe=50", "--backend=pinned"
    )
    if shown and half:
        kept = {key: shown[key] for key in ("gpu", "peak_bytes", "launches", "traced_share")}
        program.keep("summary", kept | {"half_bytes": half["budget_bytes"]})


def check(program: Program) -> None:
    program.record()
    summarise(program)
    if "summary" in program.results:
        run_limited(program, "check-half", budget(program), timed=False)


def plain(program: Program) -> None:
    program.run("bare", clocked=True)
    program.run("run", UMTUNE, "run", "--", clocked=True)  # asked for no figures, it times nothing


def cost(program: Program) -> None:
    if "bare" not in program.results:
        program.run("bare", clocked=True)
    probed = program.folder / "every-launch.umt"
    program.run("every-launch", UMTUNE, "record", "--every-launch", "-o", probed, clocked=True)
    program.run("record", UMTUNE, "record", "-o", program.recording, clocked=True)
    summarise(program)


def tune(program: Program) -> None:
    plan = program.folder / "tuned.plan"
    how = ("--backend=pinned", budget(program))
    tuning = program.ask("tune", "tune", program.recording, *how, "-o", plan)
    run_limited(program, "first-come", *how)
    if tuning:
        program.keep("predicted", {key: tuning[key]["seconds"] for key in ("baseline", "best")})
        run_limited(program, "tuned", "--plan", plan)


def slow(program: Program) -> None:
    exact = program.folder / "exact.umt"
    program.run("exact", UMTUNE, "record", "--exact", "-o", exact, clocked=True)
    exact.unlink(missing_ok=True)
    if shutil.which("compute-sanitizer"):
        program.run("sanitizer", "compute-sanitizer")


def verdict(program: Program, *labels: str) -> str | None:
    passes = [program.results[label]["passed"] for label in labels if label in program.results]
    return None if not passes else "pass" if all(passes) else "FAIL"


def scaled(figure: float | None, factor: float) -> float | None:
    return None if figure is None else figure * factor


def added_wall(program: Program) -> float | None:
    recorded, bare = (program.figure(label, "wall_seconds") for label in ("record", "bare"))
    return recorded - bare if recorded and bare else None


Columns = dict[str, Callable[[Program], object]]
# Kernel time is CUPTI's; "own" is the program's own timer. Each x is against the bare run.
COLUMNS: dict[str, Columns] = {
    "check": {
        "record": lambda p: verdict(p, "check-record"),
        "run 50%": lambda p: verdict(p, "check-half"),
        "peak MiB": lambda p: scaled(p.figure("summary", "peak_bytes"), 2**-20),
        "launches": lambda p: p.figure("summary", "launches"),
        "traced %": lambda p: scaled(p.figure("summary", "traced_share"), 100),
    },
    "plain": {
        "check": lambda p: verdict(p, "bare", "run"),
        "kernel ms": lambda p: scaled(p.figure("bare", "busy_seconds"), 1e3),
        "run x": lambda p: p.ratio("run", "bare", "busy_seconds"),
        "own run x": lambda p: p.ratio("run", "bare", "own_time"),
        "wall run x": lambda p: p.ratio("run", "bare", "wall_seconds"),
    },
    "cost": {
        "check": lambda p: verdict(p, "bare", "record", "every-launch"),
        "traced %": lambda p: scaled(p.figure("summary", "traced_share"), 100),
        "kernel ms": lambda p: scaled(p.figure("bare", "busy_seconds"), 1e3),
        "record x": lambda p: p.ratio("record", "bare", "busy_seconds"),
        "every launch x": lambda p: p.ratio("every-launch", "bare", "busy_seconds"),
        "its probes alone x": lambda p: p.ratio("every-launch", "bare", "undrained_seconds"),
        "own record x": lambda p: p.ratio("record", "bare", "own_time"),
        "wall + s": added_wall,
    },
    "tune": {
        "check": lambda p: verdict(p, "first-come", "tuned"),
        "first come ms": lambda p: scaled(p.figure("first-come", "seconds"), 1e3),
        "tuned ms": lambda p: scaled(p.figure("tuned", "seconds"), 1e3),
        "speed-up x": lambda p: p.ratio("first-come", "tuned", "seconds"),
        "first come wall s": lambda p: p.figure("first-come", "wall_seconds"),
        "tuned wall s": lambda p: p.figure("tuned", "wall_seconds"),
    },
    "slow": {
        "check": lambda p: verdict(p, "exact", "sanitizer"),
        "record x": lambda p: p.ratio("record", "bare", "busy_seconds"),
        "exact x": lambda p: p.ratio("exact", "bare", "busy_seconds"),
        "own record x": lambda p: p.ratio("record", "bare", "own_time"),
        "own exact x": lambda p: p.ratio("exact", "bare", "own_time"),
        "own sanitizer x": lambda p: p.ratio("sanitizer", "bare", "own_time"),
    },
}
ACTIONS = {"check": check, "plain": plain, "cost": cost, "tune": tune, "slow": slow}


def over_all(programs: list[Program], columns: Columns) -> Iterator[Row]:
    """The rows that sum up the columns of ratios."""
    ratios = [
        [
            value
            for value in map(column, programs)
            if isinstance(value, float) and name.endswith(" x")
        ]
        for name, column in columns.items()
    ]
    if any(ratios):
        yield ["geometric mean", *(statistics.geometric_mean(r) if r else "" for r in ratios)]
        yield ["largest", *(max(r, default="") for r in ratios)]


def rows(step: str, programs: list[Program], jobs: int) -> Iterator[Row]:
    def row(program: Program) -> Row:
        ACTIONS[step](program)
        cells = (column(program) for column in COLUMNS[step].values())
        return [program.name, *("-" if cell is None else cell for cell in cells)]

    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(row, programs)
    yield from over_all(programs, COLUMNS[step])


def takes_part(program: Program, step: str) -> bool:
    if step == "slow" and not program.entry.getboolean("slow_tools"):
        return False
    return step == "check" or (program.may_run_bare() and "summary" in program.results)


def parse_options(scratch: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    standard = ROOT / "experiments" / "programs" / "standard.ini"
    parser.add_argument("manifest", nargs="?", type=Path, default=standard)
    parser.add_argument(
        "--path", type=os.path.abspath, action="append", default=[], help="a folder of programs"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these programs, in this order")
    parser.add_argument("--steps", nargs="+", choices=ACTIONS, default=list(ACTIONS))
    parser.add_argument("--folder", type=Path, default=scratch, help="keep everything here")
    parser.add_argument("--jobs", type=positive, default=1, help="checks at once (1)")
    parser.add_argument("--repeats", type=positive, default=1, help="of each timed run (1)")
    parser.add_argument("--timeout", type=positive, default=120, help="seconds a run (120)")
    return parser.parse_args()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(Path(scratch))
        programs = installed_programs(options)
        for step in options.steps:
            print(f"\n{step} (measured)")
            chosen = [program for program in programs if takes_part(program, step)]
            jobs = options.jobs if step == "check" else 1
            table = options.folder / f"{step}.csv"
            publish(["program", *COLUMNS[step]], rows(step, chosen, jobs), table)
        if failed := [program.name for program in programs if has_failed(program)]:
            sys.exit(f"Failed: {', '.join(failed)}. With --folder, the logs are kept.")


if __name__ == "__main__":
    main()
