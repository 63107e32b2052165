"""`umtune run` on a chain of matrix products, by the program's own timer.

  half   32 layers in the memory of 16: pinned against moving, with no plan
  fits   what `run` costs where all fits: the chain, and a small launch
  large  a chain of 1.25 times the card's memory, with no option

Every run must give the checksum of the run without umtune.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, Report, Row, card_bytes, positive, publish, report_of

UMTUNE, CHAIN = BIN / "umtune", BIN / "umtune-chain"
TIME_LAUNCHES = BIN.parent / "tests" / "bin" / "time_launches"
MIB, GIB = 1 << 20, 1 << 30
LAYERS, LAYER_BYTES, ROW_BYTES = 32, 128 * MIB, 8192 * 2
WORKSPACE_BYTES = 72 * MIB  # cuBLAS's, and the rounding of small arrays


def pass_ms(report: Report) -> float:
    """The first pass loads cuBLAS's kernels, and is all new to the back end."""
    return 1e3 * statistics.fmean(report["pass_seconds"][1:])


def run_chain(expected: Report, options: list[str], *arguments: int) -> Report:
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch) / "figures.json"
        report = report_of(UMTUNE, "run", *options, "--json-file", figures, "--", CHAIN, *arguments)
        report |= json.loads(figures.read_text())
    check(expected, report)
    return report


def check(expected: Report, report: Report) -> None:
    if report["checksum"] != expected["checksum"]:
        sys.exit(f"wrong result: checksum {report['checksum']}, not {expected['checksum']}")


def half(options: argparse.Namespace) -> None:
    def row(rows: int) -> Row:
        budget = LAYERS // 2 * LAYER_BYTES + 2 * rows * ROW_BYTES + WORKSPACE_BYTES
        bare = report_of(CHAIN, rows, LAYERS, 1 + options.passes)

        def under(backend: str, passes: int) -> Report:
            how = [f"--backend={backend}", f"--budget={budget}"]
            return run_chain(bare, how, rows, LAYERS, 1 + passes)

        moving = under("moving", options.passes)
        # Under pinned the passes are alike, and take seconds where there are many rows.
        pinned = math.nan if options.skip_pinned else pass_ms(under("pinned", 1))
        return [
            rows,
            pass_ms(bare),
            pinned,
            pass_ms(moving),
            pinned / pass_ms(moving),
            moving["h2d_bytes"] / GIB,
            moving["d2h_bytes"] / GIB,
            " ".join(f"{1e3 * seconds:.0f}" for seconds in moving["pass_seconds"]),
        ]

    header = ["rows", "all fits ms", "pinned ms", "moving ms", "speed-up x", "in GiB", "out GiB"]
    publish([*header, "moving, ms of each pass"], map(row, options.rows))


def fits(options: argparse.Namespace) -> None:
    def pairs(*command: object) -> list[tuple[Report, Report]]:
        """Bare and under umtune in turn, so that a drifting clock rate affects both."""
        return [
            (report_of(*command), report_of(UMTUNE, "run", "--", *command))
            for _ in range(options.repeats)
        ]

    def row(name: str, runs: list[tuple[Report, Report]], figure: Callable[[Report], float]) -> Row:
        bare, under = (statistics.median(map(figure, side)) for side in zip(*runs, strict=True))
        return [name, bare, under, under - bare, 100 * (under / bare - 1)]

    def rows() -> Iterator[Row]:
        for count, passes in ((1, 100), (4096, 10)):
            runs = pairs(CHAIN, count, LAYERS, passes)
            for bare, under in runs:
                check(bare, under)
            yield row(f"pass of {count} rows, ms", runs, pass_ms)
        runs = pairs(TIME_LAUNCHES, 100_000)
        yield row("queued launch, us", runs, lambda report: report["queued_us"])
        yield row("awaited launch, us", runs, lambda report: report["awaited_us"])

    publish(["work", "bare", "run", "added", "added %"], rows())


def large(options: argparse.Namespace) -> None:
    card = card_bytes()
    rows, layers = 4096, math.ceil(options.times_card * card / LAYER_BYTES)
    expected = report_of(CHAIN, rows, layers, 1, "--refill")
    run = run_chain(expected, [], rows, layers, 3)
    table: list[Row] = [
        ["back end", run["backend"]],
        ["card GiB", card / GIB],
        ["program GiB", run["peak_bytes"] / GIB],
        ["device peak GiB", run["device_peak_bytes"] / GIB],
        ["host peak GiB", run["host_peak_bytes"] / GIB],
        ["first pass ms", 1e3 * run["pass_seconds"][0]],
        ["later pass ms", pass_ms(run)],
        ["wall s", run["wall_seconds"]],
    ]
    publish(["figure", "value"], table)


def main() -> None:
    steps = {step.__name__: step for step in (half, fits, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--steps", nargs="+", choices=steps, default=list(steps))
    add("--rows", nargs="+", type=positive, default=[1, 4096, 16384], help="(1 4096 16384)")
    add("--passes", type=positive, default=5, help="timed ones, after the first (5)")
    add("--skip-pinned", action="store_true", help="in the step half")
    add("--repeats", type=positive, default=3, help="of each run of the step fits (3)")
    add("--times-card", type=float, default=1.25, help="the size of the step large (1.25)")
    options = parser.parse_args()
    for name in options.steps:
        print(f"\n{name} (measured)", flush=True)
        steps[name](options)


if __name__ == "__main__":
    main()
