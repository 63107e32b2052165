"""What the workloads' studies and benchmarks share: running a workload, and their tables."""

import argparse
import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("UMTUNE_BUILD", ROOT / "build")) / "bin"
DATA = Path(os.environ.get("UMTUNE_DATA", ROOT / "data"))

Report = dict[str, Any]
Row = Sequence[object]


def report_of(*command: object, timeout: float | None = None) -> Report:
    """Runs a command that prints JSON. Its failure ends the script, with its own message."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    except OSError as error:
        sys.exit(f"{words[0]}: {error.strerror}; build it, or set UMTUNE_BUILD")
    if done.returncode:
        sys.exit(done.stderr.strip() or f"{words[0]} ended with status {done.returncode}")
    report: Report = json.loads(done.stdout)
    return report


def median_report(repeats: int, *command: object, timeout: float | None = None) -> Report:
    reports = [report_of(*command, timeout=timeout) for _ in range(repeats)]
    return sorted(reports, key=lambda report: report["seconds"])[repeats // 2]


def card_bytes() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query)) << 20


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("the least is 1")
    return int(text)


def study_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="small sets, one run each")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each case (3)")
    parser.add_argument("-o", "--output", type=Path, help="write the table as CSV too")
    return parser


def publish(header: Row, rows: Iterable[Row], output: Path | None = None) -> None:
    """Prints each row as it comes, and saves it, so that a study that is stopped keeps its part."""
    with open(output or os.devnull, "w", newline="") as file:
        writer = csv.writer(file)

        def emit(row: Row) -> None:
            cells = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
            widths = [max(len(str(name)), 9) for name in header[1:]]
            print(cells[0].ljust(24), *map(str.rjust, cells[1:], widths), sep="  ", flush=True)
            # A spreadsheet would take such a name for a formula.
            guard = "'" if cells[0].startswith(("=", "+", "-", "@")) else ""
            writer.writerow([guard + cells[0], *row[1:]])
            file.flush()

        emit(header)
        for row in rows:
            emit(row)
