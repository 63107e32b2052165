"""The Gaussian process paper's study: the time of a likelihood with its gradient, against n.

The paper times whole runs of a sampler, which consist of such evaluations. Each time here is the
fastest of the repeats, after one more that warms up.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from workload_runs import BIN, Report, Row, positive, publish, report_of, study_parser

SIZES = [64, 128, 256, 512, 1024, 2048, 5096, 8192, 16384, 32768]
QUICK_SIZES = [64, 512]


def evaluate(options: argparse.Namespace, source: list[object], device: str) -> Report:
    repeats = 1 + (1 if options.quick else options.repeats)
    return report_of(BIN / "umtune-gp", "--json", "--device", device, "--repeat", repeats, *source)


def compare(options: argparse.Namespace, name: str, source: list[object], on_cpu: bool) -> Row:
    devices = [device for device in options.devices if device == "gpu" or on_cpu]
    reports = {device: evaluate(options, source, device) for device in devices}
    likelihoods = [report["log_marginal_likelihood"] for report in reports.values()]
    if not math.isclose(likelihoods[0], likelihoods[-1], rel_tol=1e-8):
        sys.exit(f"{name}: the devices disagree on the likelihood: {likelihoods}")
    seconds = {device: sum(r["seconds_by_stage"].values()) for device, r in reports.items()}
    speed_up = seconds["cpu"] / seconds["gpu"] if len(seconds) == 2 else ""
    points = reports[devices[0]]["observations"]
    return name, points, seconds.get("cpu", ""), seconds.get("gpu", ""), speed_up, "measured"


def rows(options: argparse.Namespace) -> Iterator[Row]:
    for table in options.tables:
        source = [table, "--x", options.x, "--y", options.y, "--standardize"]
        yield compare(options, table.name, source, on_cpu=True)
    default_sizes = [] if options.tables else QUICK_SIZES if options.quick else SIZES
    for size in options.sizes or default_sizes:
        on_cpu = size <= options.cpu_limit
        if on_cpu or "gpu" in options.devices:
            yield compare(options, "generated", ["--generate", f"n={size}"], on_cpu)


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="data sets (default: the paper's toy)")
    parser.add_argument("--x", default="1", help="the tables' column of x (1)")
    parser.add_argument("--y", default="2", help="and of y (2)")
    parser.add_argument("--sizes", type=positive, nargs="+", help="of the generated sets")
    parser.add_argument("--devices", nargs="+", choices=["cpu", "gpu"], default=["cpu", "gpu"])
    parser.add_argument("--cpu-limit", type=positive, default=8192, help="the CPU's largest size")
    options = parser.parse_args()
    header = ["set", "n", "cpu_seconds", "gpu_seconds", "speed_up", "source"]
    publish(header, rows(options), options.output)


if __name__ == "__main__":
    main()
