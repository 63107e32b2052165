"""The predicted order of the Louvain paper's eleven configurations, beside its Table III.

It needs no GPU. The table is any text with a row for each of adv1 to adv10: the name, and its
speed-ups over base at 0, 10, 30, 50 and 70% oversubscription. The paper's own text will do.
"""

import argparse
import re
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, publish, report_of

PERCENTS = (0, 10, 30, 50, 70)
CONFIGS = ("base", *(f"adv{number}" for number in range(1, 11)))
ROW = re.compile(rf"^\W*(adv\d+)((?:[ \t,|]+\d+(?:\.\d+)?){{{len(PERCENTS)}}})\W*$", re.MULTILINE)


def read_table(path: Path) -> dict[str, list[float]]:
    rows = {"base": [1.0] * len(PERCENTS)}
    for name, figures in ROW.findall(path.read_text(errors="replace")):
        rows[name] = [float(figure) for figure in re.findall(r"[\d.]+", figures)]
    if missing := [name for name in CONFIGS if name not in rows]:
        sys.exit(f"{path} has no row of {len(PERCENTS)} speed-ups for {', '.join(missing)}")
    return rows


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    def ranks(values: Sequence[float]) -> list[float]:
        return [sum((other < v) + (other == v) / 2 for other in values) for v in values]

    return statistics.correlation(ranks(first), ranks(second))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--times", type=Path, help="a run of the same program without probes")
    parser.add_argument("--groups", type=Path, help="such as experiments/rundemanen.groups")
    options = parser.parse_args()
    paper = read_table(options.table)
    command = [BIN / "umtune", "predict", "--json", options.recording]
    command += ["--backend=managed", "--machine=pcie3"]
    command += [f"--times={options.times}"] * bool(options.times)
    command += [f"--groups={options.groups}"] * bool(options.groups)

    def seconds(config: str, percent: int) -> float:
        cell = [f"--config={config}", f"--oversubscribe={percent}"]
        return float(report_of(*command, *cell)["seconds"])

    times = {name: [seconds(name, percent) for percent in PERCENTS] for name in CONFIGS}
    gains = {n: [b / t for b, t in zip(times["base"], times[n], strict=True)] for n in CONFIGS}
    rows: list[list[object]] = [
        [name, *(f"{a:.3g} / {b:.3g}" for a, b in zip(gains[name], paper[name], strict=True))]
        for name in CONFIGS
    ]
    columns = [
        rank_correlation([gains[name][i] for name in CONFIGS], [paper[name][i] for name in CONFIGS])
        for i in range(len(PERCENTS))
    ]
    header = ["predicted / paper", *(f"{percent}%".rjust(15) for percent in PERCENTS)]
    publish(header, [*rows, ["rank correlation", *columns]])


if __name__ == "__main__":
    main()
