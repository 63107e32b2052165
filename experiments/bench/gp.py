"""Times umtune-gp: its Cholesky beside cuSOLVER's, and its gradient beside PyTorch's autograd.

All get the same data, and each time is the fastest of a few repeats in one process. The peers run
in gp_peers.py, under a Python that has PyTorch.
"""

import argparse
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Report, Row, publish, report_of

PEERS = Path(__file__).with_name("gp_peers.py")
PARAMETERS = {"alpha": 1.0, "rho": 2.0, "sigma": 0.1}
REPEATS = 4


def write_data(path: Path, size: int) -> None:
    draw = random.Random(1)
    xs = [draw.uniform(-10, 10) for _ in range(size)]
    path.write_text("".join(f"{x!r},{math.sin(x) + draw.gauss(0, 0.1)!r}\n" for x in xs))


def check_agreement(ours: Report, peer: Report) -> None:
    pairs = [(ours["gradient"][name], peer["gradient"][name]) for name in PARAMETERS]
    pairs.append((ours["log_marginal_likelihood"], peer["log_marginal_likelihood"]))
    if not all(math.isclose(*pair, rel_tol=1e-6) for pair in pairs):
        sys.exit(f"umtune-gp and PyTorch disagree: {pairs}")


def rows(options: argparse.Namespace, data: Path) -> Iterator[Row]:
    problem = [data, "--repeat", REPEATS, *(f"--{n}={value}" for n, value in PARAMETERS.items())]
    ours = report_of(BIN / "umtune-gp", "--json", "--x", 1, "--y", 2, *problem)
    stages = ours["seconds_by_stage"]
    whole = sum(stages.values())
    for stage, seconds in stages.items():
        yield f"umtune-gp {stage}", seconds, ""
    yield "umtune-gp in all", whole, ""
    if not options.torch_python:
        return
    cusolver = ["--cusolver", options.cusolver] if options.cusolver else []
    peer = report_of(options.torch_python, PEERS, *problem, *cusolver)
    check_agreement(ours, peer)
    for name, seconds in peer["cusolver_seconds"].items():
        yield f"cuSOLVER potrf, {name}", seconds, stages["cholesky"] / seconds
    yield "PyTorch in all", peer["seconds"], whole / peer["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="n = 2,048 and not 16,384")
    parser.add_argument("--torch-python", type=Path, help="a Python that has PyTorch")
    parser.add_argument("--cusolver", type=Path, help="libcusolver.so; needs --torch-python")
    options = parser.parse_args()
    if options.cusolver and not options.torch_python:
        parser.error("--cusolver needs --torch-python, which holds its matrix")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.csv"
        write_data(data, 2048 if options.quick else 16384)
        publish(["measured", "seconds", "ours_over_it"], rows(options, data))


if __name__ == "__main__":
    main()
