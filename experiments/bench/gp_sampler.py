"""umtune-gp --sample beside NumPyro's NUTS: posterior means, and effective draws a second.

Each runs one chain with a dense metric on the paper's example. Times leave out warm-up and
compilation. The peer runs in gp_numpyro.py, under a Python that has NumPyro.
"""

import argparse
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Report, Row, positive, publish, report_of

PEER = Path(__file__).with_name("gp_numpyro.py")


def write_data(path: Path, size: int) -> None:
    draw = random.Random(1)
    xs = [draw.uniform(-10, 10) for _ in range(size)]
    ys = [(x + x**2 - x**3 + 100 * math.sin(2 * x) - 100 / 3) / 383.8064 for x in xs]
    rows = zip(xs, ys, strict=True)
    path.write_text("".join(f"{x!r},{y + draw.gauss(0, 0.1)!r}\n" for x, y in rows))


def speeds(report: Report) -> tuple[float, float]:
    """Effective draws of the slowest parameter, and gradients, each a second."""
    least = min(summary["ess"] for summary in report["posterior"].values())
    sampler = report["sampler"]
    return least / sampler["seconds"], sampler["steps"] / sampler["seconds"]


def rows(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    data, draws = folder / "data.csv", folder / "draws.csv"
    write_data(data, options.size)
    problem = [data, "--sample", options.sample, "--warmup", options.warmup]
    problem += ["--device", options.device]
    call = ["--json", "--x", 1, "--y", 2, "--chains", 1]
    ours = report_of(BIN / "umtune-gp", *problem, *call, "--draws", draws)
    start = ["--start", draws] if options.head_start else []
    peer = report_of(options.numpyro_python, PEER, *problem, *start)
    for name, a in ours["posterior"].items():
        b = peer["posterior"][name]
        error = math.sqrt(a["sd"] ** 2 / a["ess"] + b["sd"] ** 2 / b["ess"])
        means = (f"{summary['mean']:.6g}" for summary in (a, b))
        yield f"mean of {name}", *means, "", (a["mean"] - b["mean"]) / error
        yield f"sd of {name}", a["sd"], b["sd"], a["sd"] / b["sd"], ""
        yield f"ess of {name}", a["ess"], b["ess"], a["ess"] / b["ess"], ""
    names = ("effective draws a second", "gradients a second")
    for name, a, b in zip(names, speeds(ours), speeds(peer), strict=True):
        yield name, a, b, a / b, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--numpyro-python", type=Path, required=True, help="one that has NumPyro")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="of both")
    parser.add_argument("--size", type=positive, default=4096, help="points (4096)")
    parser.add_argument("--sample", type=positive, default=1000, help="draws (1000)")
    parser.add_argument("--warmup", type=positive, default=300, help="transitions (300)")
    parser.add_argument(
        "--head-start", action="store_true", help="give NumPyro our means and covariance"
    )
    options = parser.parse_args()
    header = ["measured", "umtune-gp", "NumPyro", "ours_over_it", "standard_errors_apart"]
    with tempfile.TemporaryDirectory() as folder:
        publish(header, rows(options, Path(folder)))


if __name__ == "__main__":
    main()
