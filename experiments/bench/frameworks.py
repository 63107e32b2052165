"""PyTorch jobs in half their memory: `umtune run` beside the library's own offloading.

  forward   Llama shape, 16 layers of 4,096, bf16: 4 x 2,048 tokens; beside accelerate
  generate  the same model makes 8 tokens; beside accelerate
  train     Llama shape, 12 layers of 2,048: an AdamW step, 4 x 2,048 tokens; beside save_on_cpu
  resnet    ResNet-50, fp32: an AdamW step, 128 images; beside save_on_cpu

It needs torch, torchvision, transformers and accelerate. A job is first recorded, and runs without
umtune only if that shows no request for managed memory.
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, Report, Row, positive, publish, report_of

UMTUNE, TORCH_JOBS = BIN / "umtune", Path(__file__).resolve().parent / "programs" / "torch_jobs.py"
MIB, GIB = 1 << 20, 1 << 30
PEERS = {
    "forward": "accelerate",
    "generate": "accelerate",
    "train": "save_on_cpu",
    "resnet": "save_on_cpu",
}
# Attention's backward pass adds with atomics, so the losses after it vary from run to run.
TOLERANCES = {"train": 1e-3}


def under_umtune(options: argparse.Namespace, how: list[object], *job: object) -> Report:
    figures = options.scratch / "figures.json"
    limits = [f"--timeout={options.timeout}", "--json-file", figures]
    report = report_of(UMTUNE, *how, *limits, "--", sys.executable, TORCH_JOBS, *job)
    return report | dict(json.loads(figures.read_text()))


def verdict(job: str, run: Report, expected: Report) -> str:
    pairs = list(zip(run["results"], expected["results"], strict=True))
    if all(found == wanted for found, wanted in pairs):
        return "equal"
    close = all(math.isclose(*pair, rel_tol=TOLERANCES.get(job, 0)) for pair in pairs)
    return "close" if close else "DIFFERENT"


def rows(job: str, options: argparse.Namespace, wrong: list[str]) -> Iterator[Row]:
    ways = ("plain", "offloaded")
    record: list[object] = ["record", "-o", options.scratch / "job.umt"]
    if under_umtune(options, record, job, 1, *ways)["managed_requests"]:
        sys.exit(f"{job} asks for managed memory, so it is not run without umtune")
    bare = report_of(sys.executable, TORCH_JOBS, job, options.steps, *ways)
    plain = bare["plain"]

    def row(way: str, run: Report, device_bytes: int) -> list[object]:
        seconds = min(run["step_seconds"][1:])
        times = [run["step_seconds"][0], seconds, seconds / min(plain["step_seconds"][1:])]
        return [f"{job}, {way}", verdict(job, run, plain), device_bytes // MIB, *times]

    yield row("all fits", plain, plain["peak_bytes"])
    yield row(PEERS[job], bare["offloaded"], bare["offloaded"]["peak_bytes"])
    for backend in options.backends:
        how: list[object] = ["run", f"--backend={backend}", f"--budget={plain['peak_bytes'] // 2}"]
        run = under_umtune(options, how, job, options.steps, "plain")
        moved = [run[key] / GIB for key in ("h2d_bytes", "d2h_bytes")]
        yield [*row(backend, run["plain"], run["device_peak_bytes"]), *moved]
        if verdict(job, run["plain"], plain) == "DIFFERENT":
            wrong.append(
                f"{job} under {backend}: {run['plain']['results']}, not {plain['results']}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=PEERS, default=list(PEERS))
    add("--backends", nargs="+", choices=("moving", "pinned"), default=["moving"])
    add("--steps", type=positive, default=3, help="the best after the first counts (3)")
    add("--timeout", type=positive, default=120, help="seconds a run under umtune (120)")
    options = parser.parse_args()
    if options.steps < 2:
        parser.error("--steps is at least 2")
    wrong: list[str] = []
    header = ["job (measured)", "results", "device MiB", "first s", "best s", "x"]
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        table = (row for job in options.only for row in rows(job, options, wrong))
        publish([*header, "in GiB", "out GiB"], table)
    if wrong:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()
