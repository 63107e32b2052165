"""What the PC-stable studies and benchmark share: running umtune-pcstable, and their tables."""

import argparse
import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("UMTUNE_BUILD", Path(__file__).resolve().parent.parent / "build"))
PCSTABLE = BUILD / "bin" / "umtune-pcstable"

Report = dict[str, Any]
Row = Sequence[object]


def generated(variables: int, observations: int) -> list[str]:
    return ["--generate", f"variables={variables},observations={observations}"]


def search(*arguments: object, timeout: float | None = None) -> Report:
    """Runs once. Kernels are loaded with the context, before the program's clock starts."""
    done = subprocess.run(
        [str(word) for word in (PCSTABLE, "--json", *arguments)],
        env={**os.environ, "CUDA_MODULE_LOADING": "EAGER"},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if done.returncode:
        sys.exit(done.stderr.strip() or f"{PCSTABLE.name} ended with status {done.returncode}")
    report: Report = json.loads(done.stdout)
    return report


def median_search(repeats: int, *arguments: object, timeout: float | None = None) -> Report:
    reports = [search(*arguments, timeout=timeout) for _ in range(repeats)]
    return sorted(reports, key=lambda report: report["seconds"])[repeats // 2]


def study_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", type=Path, help="data sets (default: generated ones)")
    parser.add_argument("--quick", action="store_true", help="small sets, one run each")
    parser.add_argument("--repeats", type=int, default=3, help="report the median run (3)")
    parser.add_argument("-o", "--output", type=Path, help="write the table as CSV too")
    return parser


def publish(header: Row, rows: Iterable[Row], output: Path | None = None) -> None:
    """Prints each row as it comes, and saves it, so that a study that is stopped keeps its part."""
    with open(output or os.devnull, "w", newline="") as file:
        writer = csv.writer(file)

        def emit(row: Row) -> None:
            cells = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
            widths = [max(len(str(name)), 9) for name in header[1:]]
            print(cells[0].ljust(16), *map(str.rjust, cells[1:], widths), sep="  ", flush=True)
            # A spreadsheet would take such a name for a formula.
            guard = "'" if cells[0].startswith(("=", "+", "-", "@")) else ""
            writer.writerow([guard + cells[0], *row[1:]])
            file.flush()

        emit(header)
        for row in rows:
            emit(row)
