"""Python jobs under `umtune run`, with no plan.

  half    each job in half its memory, beside its library's own offloading and its floor
  fits    what `run` and `record` add to a training step that fits
  large   a language model of 1.25 times the card generates tokens

It needs torch, torchvision, transformers and accelerate, and for some jobs torch_geometric, JAX
with optax, or CuPy. A job is first recorded, and runs without umtune only if that shows no request
for managed memory.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from workload_runs import BIN, Report, Row, card_bytes, positive, publish, report_of

UMTUNE, PROGRAMS = BIN / "umtune", Path(__file__).resolve().parent / "programs"
MIB, GIB, LINK_BYTES_PER_SECOND, NEW_TOKENS = 1 << 20, 1 << 30, 55e9, 8
RECORDED_AT_ONCE = 4
EXPANDABLE = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"


@dataclass(frozen=True)
class Job:
    script: str = "torch_jobs.py"
    peer: str = ""
    tolerance: float = 0  # atomic sums and autotuning make some results vary from run to run
    passes: int = 1  # over its data, in a step
    with_expandable: bool = False


JOBS = {
    "forward": Job(peer="accelerate", with_expandable=True),
    "generate": Job(peer="accelerate", passes=NEW_TOKENS, with_expandable=True),
    "train": Job(peer="save_on_cpu", tolerance=1e-3, with_expandable=True),
    "resnet": Job(peer="save_on_cpu", with_expandable=True),
    "graphed": Job(),
    "vit": Job(peer="save_on_cpu", tolerance=1e-3),
    "sage": Job("graph_network.py", "save_on_cpu", 1e-3),
    "jax_train": Job("jax_job.py", tolerance=1e-3),
    "solve": Job("cupy_job.py", tolerance=1e-9, passes=10),
}


class Runner:
    """Jobs start together, since imports take most of their time, and take turns on the GPU."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pool = ThreadPoolExecutor(2 * len(JOBS))

    def run(self, name: str, words: list[object], how: list[object], *variables: str) -> Report:
        script = PROGRAMS / JOBS.get(name, Job()).script
        command = ["env", *variables, sys.executable, script, name, *words]
        if not how:
            return report_of(*command)
        with tempfile.NamedTemporaryFile() as figures:
            report = report_of(UMTUNE, *how, "--json-file", figures.name, "--", *command)
            return report | dict(json.loads(Path(figures.name).read_text()))

    def start(
        self, name: str, words: list[object], how: list[object], *variables: str
    ) -> Future[Report]:
        in_turn = [*words, "--lock", self.folder / "gpu.lock"]
        return self.pool.submit(self.run, name, in_turn, how, *variables)

    def check(self, name: str) -> None:
        kept = self.folder / f"{name}.json"
        if not kept.exists():
            record: list[object] = ["record", "-o", kept.with_suffix(".umt")]
            kept.write_text(json.dumps(self.run(name, [1, *ways_of(name)], record)))
        if json.loads(kept.read_text())["managed_requests"]:
            sys.exit(f"{name} asks for managed memory, so it is not run without umtune")


def ways_of(name: str) -> list[str]:
    return ["plain", "offloaded"] if JOBS[name].peer else ["plain"]


def best(run: Report) -> float:
    return float(min(run["step_seconds"][1:]))


def verdict(name: str, run: Report, expected: Report) -> str:
    pairs = list(zip(run["results"], expected["results"], strict=True))
    if all(found == wanted for found, wanted in pairs):
        return "equal"
    close = all(math.isclose(*pair, rel_tol=JOBS[name].tolerance) for pair in pairs)
    return "close" if close else "DIFFERENT"


def link_seconds(live_bytes: int, budget_bytes: int) -> float:
    """What is alive beyond the budget crosses the link once in each pass."""
    return (live_bytes - budget_bytes) / LINK_BYTES_PER_SECOND


def half(runner: Runner, options: argparse.Namespace) -> None:
    with ThreadPoolExecutor(RECORDED_AT_ONCE) as pool:
        list(pool.map(runner.check, options.only))
    started = {name: runner.start(name, [3, *ways_of(name)], []) for name in options.only}
    bare = {name: run.result() for name, run in started.items()}
    limited: dict[str, dict[str, Future[Report]]] = {}
    for name, runs in bare.items():
        how: list[object] = ["run", f"--budget={runs['plain']['peak_bytes'] // 2}"]
        limited[name] = {"umtune": runner.start(name, [3, "plain"], how)}
        if JOBS[name].with_expandable:
            limited[name]["expandable"] = runner.start(name, [3, "plain"], how, EXPANDABLE)
    wrong = []

    def rows(name: str) -> Iterator[Row]:
        job, plain = JOBS[name], bare[name]["plain"]

        def row(way: str, run: Report, device_bytes: int) -> list[object]:
            times = [run["step_seconds"][0], best(run), best(run) / best(plain)]
            return [f"{name}, {way}", verdict(name, run, plain), device_bytes // MIB, *times]

        yield row("all fits", plain, plain["peak_bytes"])
        crossing = job.passes * link_seconds(plain["live_bytes"], plain["peak_bytes"] // 2)
        floor = max(best(plain), crossing)
        yield [f"{name}, floor", "computed", "-", "-", floor, floor / best(plain)]
        if job.peer:
            yield row(job.peer, bare[name]["offloaded"], bare[name]["offloaded"]["peak_bytes"])
        for way, future in limited[name].items():
            if future.exception():
                wrong.append(f"{name}, {way}: {future.exception()}")
                continue
            run = future.result()
            moved = [run[key] / GIB for key in ("h2d_bytes", "d2h_bytes")]
            yield [*row(way, run["plain"], run["device_peak_bytes"]), *moved]
            if verdict(name, run["plain"], plain) == "DIFFERENT":
                wrong.append(f"{name}, {way}: {run['plain']['results']}, not {plain['results']}")

    header = ["job", "results", "device MiB", "first s", "best s", "x", "in GiB", "out GiB"]
    publish(header, (row for name in options.only for row in rows(name)))
    if wrong:
        sys.exit("\n".join(wrong))


def fits(runner: Runner, options: argparse.Namespace) -> None:
    """Not through Runner.run, whose --json-file would make umtune time every launch."""
    runner.check("train")
    words: list[object] = ["train", options.steps, "plain", "--lock", runner.folder / "gpu.lock"]
    ways: dict[str, list[object]] = {
        "bare": [],
        "run": [UMTUNE, "run", "--"],
        "record": [UMTUNE, "record", "-o", runner.folder / "fits.umt", "--"],
    }
    command = [sys.executable, PROGRAMS / JOBS["train"].script, *words]
    runs = runner.pool.map(lambda prefix: report_of(*prefix, *command)["plain"], ways.values())
    seconds = [statistics.median(run["step_seconds"][1:]) for run in runs]
    rows = (
        [way, each, 100 * (each / seconds[0] - 1)] for way, each in zip(ways, seconds, strict=True)
    )
    publish(["training step", "median s", "added %"], rows)


def large(runner: Runner, _: argparse.Namespace) -> None:
    card = card_bytes()
    run = runner.run("large", [2, "plain"], ["run"], f"MODEL_BYTES={card * 5 // 4}")
    job = run["plain"]
    table: list[Row] = [
        ["card GiB", card / GIB],
        ["alive GiB", job["live_bytes"] / GIB],
        ["device peak GiB", run["device_peak_bytes"] / GIB],
        ["tokens a second", NEW_TOKENS / best(job)],
        ["by the floor (computed)", 1 / link_seconds(job["live_bytes"], run["device_peak_bytes"])],
        ["in the first call", NEW_TOKENS / job["step_seconds"][0]],
        ["wall s", run["wall_seconds"]],
    ]
    publish(["figure", "value"], table)
    if job["results"][:NEW_TOKENS] != job["results"][NEW_TOKENS:]:
        sys.exit(f"the two calls made different tokens: {job['results']}")


def main() -> None:
    parts: dict[str, Callable[[Runner, argparse.Namespace], None]] = {
        part.__name__: part for part in (half, fits, large)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=parts, default=list(parts))
    add("--only", nargs="+", choices=JOBS, default=list(JOBS), help="the jobs of `half`")
    add("--steps", type=positive, default=20, help="of `fits`; the first does not count (20)")
    add("--folder", type=Path, help="keep the first recordings here, and reuse them")
    options = parser.parse_args()
    if options.steps < 2:
        parser.error("--steps is at least 2")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for part in options.parts:
            print(f"\n{part} (measured)")
            parts[part](Runner(folder), options)


if __name__ == "__main__":
    main()
